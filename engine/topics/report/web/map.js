// The map of topics. Zooming spreads the circles faster than it enlarges them, so crowds come apart.
"use strict";

class TopicMap {
  #svg = byId("map");
  #zoom = 1;
  #centre = null; // in the map's units; null for the middle
  #scale = 1; // pixels a unit
  #chosen = null;
  #found = new Map(); // topic to its share of the word that is sought
  #circles = new Map();
  #labels = TopicMap.#distinctLabels();
  #overlay = shape("g", {});

  constructor(onChoose) {
    // The largest come first, so the small lie on top and can be reached.
    for (const topic of data.topics) {
      const stability = topic.stability ? `, stability ${decimal(topic.stability.similarity, 2)}` : "";
      const circle = TopicMap.#circle(topic);
      circle.append(tooltip(`Topic ${topic.id}, ${percent(topic.share)}${stability}: ${topic.name.join(" ")}`));
      circle.addEventListener("click", () => onChoose(topic));
      this.#circles.set(topic, circle);
    }
    this.#svg.append(...this.#circles.values(), this.#overlay);
    byId("zoom-in").addEventListener("click", () => this.#zoomBy(2));
    byId("zoom-out").addEventListener("click", () => this.#zoomBy(0.5));
    this.#svg.addEventListener("pointermove", (event) => this.#drag(event));
    new ResizeObserver(() => this.#draw()).observe(this.#svg);
    offerSaving("map", () => "Map of the topics", (drawing) => this.#drawOnPaper(drawing));
  }

  choose(topic) {
    this.#chosen = topic;
    if (this.#centre && !this.#isInView(this.#circles.get(topic))) this.#centre = { x: topic.x, y: topic.y };
    this.#draw();
  }

  highlight(shares) {
    this.#found = shares;
    this.#draw();
  }

  static #circle(topic) {
    return shape("circle", { class: isUnstable(topic) ? "topic unstable" : "topic", "data-topic": topic.id });
  }

  /** For each topic, the first word of its name that no larger topic has taken. */
  static #distinctLabels() {
    const taken = new Set();
    const label = ({ name }) => {
      const word = name.find((one) => !taken.has(one)) ?? name[0];
      taken.add(word);
      return word;
    };
    return new Map(data.topics.map((topic) => [topic, label(topic)]));
  }

  #isInView({ cx, cy }) {
    const within = (length, limit) => length.baseVal.value >= 0 && length.baseVal.value <= limit;
    return within(cx, this.#svg.clientWidth) && within(cy, this.#svg.clientHeight);
  }

  #zoomBy(factor) {
    this.#zoom = Math.min(Math.max(this.#zoom * factor, 1), 1024);
    if (factor > 1) this.#centre = { x: this.#chosen.x, y: this.#chosen.y };
    if (this.#zoom === 1) this.#centre = null;
    this.#draw();
  }

  #drag(event) {
    if (!this.#centre || event.buttons !== 1) return;
    this.#centre.x -= event.movementX / this.#scale;
    this.#centre.y += event.movementY / this.#scale;
    this.#draw();
  }

  /** Each topic's circle in pixels. Both axes have one scale, as distances need. */
  #layOut(width, height) {
    const largest = data.topics[0].weight;
    const room = Math.min(width, height);
    const unit = Math.min(Math.sqrt((0.14 * width * height) / Math.PI), (0.11 * room) / Math.sqrt(largest));
    const margin = unit * Math.sqrt(largest) + 12;
    const [xs, ys] = ["x", "y"].map((axis) => data.topics.map((topic) => topic[axis]));
    const span = (values) => Math.max(Math.max(...values) - Math.min(...values), 1e-3);
    const middle = (values) => (Math.max(...values) + Math.min(...values)) / 2;
    const centre = this.#centre ?? { x: middle(xs), y: middle(ys) };
    const unitLength = this.#zoom * Math.min((width - 2 * margin) / span(xs), (height - 2 * margin) / span(ys));
    const place = (topic) => ({
      x: width / 2 + (topic.x - centre.x) * unitLength,
      y: height / 2 - (topic.y - centre.y) * unitLength,
      r: Math.max(unit * Math.sqrt(topic.weight) * Math.min(this.#zoom ** 0.2, 1.6), 2),
    });
    return { places: new Map(data.topics.map((topic) => [topic, place(topic)])), unitLength };
  }

  /** As many whole names as fit without touching: those of `first`, then by size. */
  #names(places, width, height, first) {
    const inView = [...new Set([...first, ...data.topics])].filter((topic) => {
      const { x, y } = places.get(topic);
      return x >= 0 && x <= width && y >= 0 && y <= height;
    });
    const isCrowded = inView.length > 60;
    const taken = [];
    const names = [];
    const tryName = (topic, lines) => {
      const { x, y, r } = places.get(topic);
      const half = { x: widest(lines, first.includes(topic)) / 2 + 2, y: (lineHeight * lines.length) / 2 - 1 };
      const step = Math.min(r + 4, 14);
      for (const shift of isCrowded ? [0] : [0, -step / 2, step / 2, -step, step]) {
        const box = { x: clamp(x, half.x, width - half.x), y: clamp(y + shift, half.y + 1, height - half.y - 1), half };
        const touches = (other) => ["x", "y"].every((axis) => Math.abs(other[axis] - box[axis]) < other.half[axis] + half[axis] + (isCrowded ? 5 : 0));
        if (2 * half.y + 2 > height || taken.some(touches)) continue;
        taken.push(box);
        const marks = first.includes(topic) ? { chosen: topic === this.#chosen, found: this.#found.has(topic) } : {};
        const kind = `name${isUnstable(topic) ? " quiet" : ""}${marks.chosen ? " chosen" : ""}${marks.found ? " found" : ""}`;
        names.push(textLines(lines, box.x, box.y - half.y - 1, { class: kind }));
        return true;
      }
      return false;
    };
    const unnamed = inView.filter((topic) => {
      const lines = wrapped(this.#labels.get(topic), Math.min(width - 56, 230), true);
      return !tryName(topic, [`${topic.id}: ${lines[0]}`, ...lines.slice(1)]);
    });
    // Among a few topics, a number alone still helps. Among many it is clutter.
    if (!isCrowded) unnamed.forEach((topic) => tryName(topic, [String(topic.id)]));
    return names;
  }

  /** The scale of distances, and what the circles mean. */
  static #key(width, unitLength) {
    const key = new Drawing(width);
    if (data.topics.length > 1) {
      const distance = roundStep(90 / unitLength);
      const length = distance * unitLength;
      const text = `Fisher-Rao distance ${Number(distance.toPrecision(1))}`;
      key.add(shape("path", { class: "axis", d: `M1 6v4h${length}v-4` }), textLines([text], length + 7, 0, { class: "quiet" }));
      key.height = lineHeight + 3;
    }
    const circle = (kind) => shape("circle", { class: `topic ${kind}`, r: 6 });
    if (data.sweep) key.legend([[circle(""), "Stable"], [circle("unstable"), "Unstable"]]);
    return key;
  }

  /** The present view, without the marks of what is chosen or sought. */
  #drawOnPaper(drawing) {
    const { width } = drawing;
    const extent = (axis) => greatest(data.topics.map((topic) => topic[axis])) - smallest(data.topics.map((topic) => topic[axis]));
    const height = clamp((width * extent("y")) / (extent("x") || 1) + 20, 240, width);
    const { places, unitLength } = this.#layOut(width, height);
    const circles = [...places].map(([topic, { x, y, r }]) => filled(TopicMap.#circle(topic), { cx: x, cy: y, r }, []));
    const key = TopicMap.#key(width, unitLength);
    key.write(`Area is a topic’s share of the tokens. The plane holds ${percent(data.mapShare)} of the spread in distance.`, "quiet");
    // An svg of its own keeps a zoomed map's circles off the key.
    drawing.add(shape("svg", { width, height }, ...circles), ...this.#names(places, width, height, []));
    drawing.add(filled(key.group, { transform: `translate(0 ${height})` }, []));
    drawing.height = height + key.height;
  }

  #draw() {
    const { clientWidth: width, clientHeight: fullHeight } = this.#svg;
    if (!this.#chosen || Math.min(width, fullHeight) < 100) return;
    const height = fullHeight - TopicMap.#key(width, 1).height;
    const { places, unitLength } = this.#layOut(width, height);
    this.#scale = unitLength;
    for (const [topic, circle] of this.#circles) {
      const { x, y, r } = places.get(topic);
      filled(circle, { cx: x, cy: y, r }, []);
      circle.classList.toggle("chosen", topic === this.#chosen);
      circle.classList.toggle("found", this.#found.has(topic));
      if (this.#found.has(topic)) circle.style.setProperty("--strength", 0.15 + 0.7 * this.#found.get(topic));
    }
    const from = places.get(this.#chosen);
    const links = this.#chosen.neighbours.map(({ topic }) => {
      const to = places.get(data.topics[topic]);
      return shape("line", { class: "link", x1: from.x, y1: from.y, x2: to.x, y2: to.y });
    });
    const names = this.#names(places, width, height, [this.#chosen, ...this.#found.keys()]);
    const key = TopicMap.#key(width, unitLength);
    key.group.prepend(shape("rect", { class: "cover", width, height: key.height }));
    this.#overlay.replaceChildren(...links, ...names, filled(key.group, { transform: `translate(0 ${height})` }, []));
    this.#svg.classList.toggle("searching", this.#found.size > 0);
    this.#svg.classList.toggle("zoomed", this.#zoom > 1);
  }
}
