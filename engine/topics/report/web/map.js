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
      const tip = `Topic ${topic.id}, ${percent(topic.share)}: ${topic.name.join(" ")}`;
      const circle = shape("circle", { "data-topic": topic.id }, shape("title", {}, tip));
      circle.addEventListener("click", () => onChoose(topic));
      this.#circles.set(topic, circle);
    }
    this.#svg.append(...this.#circles.values(), this.#overlay);
    byId("zoom-in").addEventListener("click", () => this.#zoomBy(2));
    byId("zoom-out").addEventListener("click", () => this.#zoomBy(0.5));
    this.#svg.addEventListener("pointermove", (event) => this.#drag(event));
    new ResizeObserver(() => this.#draw()).observe(this.#svg);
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

  /** For each topic, the first word of its name that no larger topic has taken. */
  static #distinctLabels() {
    const taken = new Set();
    const label = ({ name }) => {
      const word = name.find((one) => !taken.has(one)) ?? name[0];
      taken.add(word);
      const letters = [...word];
      return letters.length > 16 ? `${letters.slice(0, 15).join("")}…` : word;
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
    this.#scale = this.#zoom * Math.min((width - 2 * margin) / span(xs), (height - 2 * margin) / span(ys));
    const place = (topic) => ({
      x: width / 2 + (topic.x - centre.x) * this.#scale,
      y: height / 2 - (topic.y - centre.y) * this.#scale,
      r: Math.max(unit * Math.sqrt(topic.weight) * Math.min(this.#zoom ** 0.2, 1.6), 2),
    });
    return new Map(data.topics.map((topic) => [topic, place(topic)]));
  }

  /** As many names as fit without touching: the chosen topic's first, then those found, then by size. */
  #names(places, width, height) {
    const taken = [];
    const names = [];
    for (const topic of new Set([this.#chosen, ...this.#found.keys(), ...data.topics])) {
      const { x, y } = places.get(topic);
      if (x < 0 || x > width || y < 8 || y > height - 8) continue;
      const text = this.#labels.get(topic);
      const half = 3.5 * text.length + 4;
      const box = { x: Math.min(Math.max(x, half), width - half), y, half };
      if (taken.some((other) => Math.abs(other.x - box.x) < other.half + half && Math.abs(other.y - y) < 15)) continue;
      taken.push(box);
      const kinds = `name ${this.#circles.get(topic).classList}`;
      names.push(shape("text", { class: kinds, x: box.x, y: y + 4 }, text));
    }
    return names;
  }

  #ruler(height) {
    if (data.topics.length < 2) return [];
    const distance = roundStep(90 / this.#scale);
    const length = distance * this.#scale;
    return [
      shape("path", { class: "ruler", d: `M1 ${height - 8}v4h${length}v-4` }),
      shape("text", { x: length + 6, y: height - 3 }, Number(distance.toPrecision(1))),
    ];
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#svg;
    if (!this.#chosen || Math.min(width, height) < 60) return;
    const places = this.#layOut(width, height);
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
    this.#overlay.replaceChildren(...links, ...this.#names(places, width, height), ...this.#ruler(height));
    this.#svg.classList.toggle("searching", this.#found.size > 0);
    this.#svg.classList.toggle("zoomed", this.#zoom > 1);
  }
}
