// Prevalence by a column of the corpus: the chosen topic's, and all topics' side by side.
// An interval is [estimate, lower, upper], and a list of them follows data.topics.
"use strict";

const longestHead = 240;

const excludes = ([, lower, upper], value) => lower > value || upper < value;
const inPoints = (value) => `${value < 0 ? "−" : "+"}${Number(Math.abs(100 * value).toPrecision(3))}`;
const described = ([estimate, lower, upper], format) => `${format(estimate)} (${format(lower)} to ${format(upper)})`;

/** A topic's prevalence in all the documents that were used. */
function meanPrevalence({ levels }, place) {
  const total = (weight) => levels.reduce((sum, level) => sum + level.documents * weight(level), 0);
  return total((level) => level.prevalence[place][0]) / total(() => 1);
}

function intervalMark([estimate, lower, upper], x, y, kind = "") {
  const bar = shape("line", { x1: x(lower), x2: x(upper), y1: y, y2: y });
  return shape("g", { class: `interval ${kind}` }, bar, shape("circle", { cx: x(estimate), cy: y, r: 3.2 }));
}

const intervalKey = (kind) => intervalMark([0, -8, 8], (value) => value, 0, kind);
const meanKey = () => [shape("path", { class: "reference", d: "M-8 0h16" }), "All documents"];

/** Whole years if enough of them fit, else the names of the periods. */
function timeTicks(levels, low, high, count) {
  if (high - low >= 3) return roundTicks(low, high, Math.max(tickStep(high - low, count), 1), { useGrouping: false });
  const stride = Math.ceil(levels.length / count);
  return levels.filter((_, i) => i % stride === 0).map(({ position, name }) => ({ value: position, text: name }));
}

/** The stretches of periods between long gaps, over which a line would claim what no document shows. */
function unbroken(levels) {
  const gaps = levels.slice(1).map(({ position }, i) => position - levels[i].position);
  const usual = [...gaps].sort((a, b) => a - b)[Math.floor(gaps.length / 2)];
  const stretches = [[]];
  levels.forEach((level, i) => (gaps[i - 1] > 3.5 * usual ? stretches.push([level]) : stretches.at(-1).push(level)));
  return stretches;
}

function drawPrevalenceByGroup(drawing, column, place) {
  const rows = column.levels.map(({ name, documents, prevalence }) => ({
    lines: wrapped(name, 0.42 * drawing.width),
    note: `n = ${whole(documents)}`,
    tip: `${name}: ${described(prevalence[place], percent)}`,
    marks: (x, y) => [intervalMark(prevalence[place], x, y)],
  }));
  const values = [0, ...column.levels.flatMap(({ prevalence }) => prevalence[place])];
  const axis = roundAxis("Mean share of a document", values, drawing.width / 110, inPercent);
  drawing.rows(rows, axis, meanPrevalence(column, place));
  drawing.legend([[intervalKey(), `By ${column.name}, with its 95% interval`], meanKey()]);
}

function drawPrevalenceAlong(drawing, column, place) {
  const { levels, kind, name, terms } = column;
  const [first, last] = [levels[0].position, levels.at(-1).position];
  const margin = 0.03 * (last - first) || 0.5;
  const [low, high] = [first - margin, last + margin];
  const count = drawing.width / 85;
  const useGrouping = Math.max(-low, high) >= 1e4; // years have no comma
  const step = Math.max(tickStep(high - low, count), levels.every(({ position }) => Number.isInteger(position)) ? 1 : 0);
  const ticks = kind === "date" ? timeTicks(levels, low, high, count) : roundTicks(low, high, step, { useGrouping });
  const up = roundAxis("Mean share of a document", [0, ...levels.flatMap(({ prevalence }) => prevalence[place])], 5, inPercent);
  const { x, y } = drawing.plot({ title: name, low, high, ticks }, up, 200);

  drawing.add(shape("path", { class: "reference", d: `M${x(low)} ${y(meanPrevalence(column, place))}H${x(high)}` }));
  for (const stretch of kind === "date" ? unbroken(levels) : [levels]) {
    const pixels = stretch.map(({ position, prevalence }) => [x(position), ...prevalence[place].map(y)]);
    const line = curveLine("", pixels.map((pixel) => pixel.slice(0, 2)), levels.length > 60 ? 1 : Infinity);
    line.querySelectorAll("circle").forEach((dot, i) => {
      const level = stretch[i];
      dot.append(tooltip(`${level.name}, n = ${whole(level.documents)}: ${described(level.prevalence[place], percent)}`));
    });
    // One period alone has no area, so its interval gets a width.
    const edges = pixels.length > 1 ? pixels : [-5, 5].map((side) => [pixels[0][0] + side, ...pixels[0].slice(1)]);
    drawing.add(band(edges.map(([across, , lower, upper]) => [across, lower, upper])), line);
  }
  drawing.legend([[swatch("band"), "95% interval"], meanKey()]);
  for (const { effects, meaning } of terms) {
    drawing.write(`Linear trend, in percentage points ${meaning}: ${described(effects[place], inPoints)}`, "quiet");
  }
}

function drawPrevalence(drawing, column, topic) {
  drawing.write(`Topic ${topic.id}${isUnstable(topic) ? " (unstable)" : ""}: ${topic.name.join(", ")}`, "title");
  drawing.height += 4;
  (column.kind === "groups" ? drawPrevalenceByGroup : drawPrevalenceAlong)(drawing, column, data.topics.indexOf(topic));
}

/** The label of a topic's row. A dagger marks it as unstable, which also shows in print. */
function topicRow(place, width) {
  const topic = data.topics[place];
  return { topic, number: `${isUnstable(topic) ? "†" : ""}${topic.id}`, lines: nameLines(topic, width) };
}

function explainDagger(drawing, places) {
  if (places.some((place) => isUnstable(data.topics[place]))) drawing.write("† Unstable: it does not recur with other seeds.", "quiet");
}

/** The places in data.topics of the `count` topics of the greatest `size`. */
const largestBy = (size, count) =>
  data.topics.map((_, place) => [size(place), place]).sort(([a], [b]) => b - a).slice(0, count).map(([, place]) => place);

/** A forest plot of one term. */
function drawTerm(drawing, { name, meaning, effects }, count) {
  const places = largestBy((place) => Math.abs(effects[place][0]), count).sort((a, b) => effects[b][0] - effects[a][0]);
  const rows = places.map((place) => ({
    ...topicRow(place, Math.min(0.38 * drawing.width, 260)),
    tip: `Topic ${data.topics[place].id}: ${described(effects[place], inPoints)}`,
    marks: (x, y) => [intervalMark(effects[place], x, y, excludes(effects[place], 0) ? "" : "unclear")],
  }));
  drawing.write(`The effect of ${name} on ${places.length < data.topics.length ? `the ${places.length} topics where it is largest` : "each topic"}`, "title");
  drawing.legend([[intervalKey(), "95% interval excludes 0"], [intervalKey("unclear"), "Includes 0"]]);
  drawing.height += 4;
  const values = [0, ...places.flatMap((place) => effects[place])];
  drawing.rows(rows, roundAxis(`Change in prevalence, in percentage points ${meaning}`, values, drawing.width / 110, { factor: 100 }), 0);
  explainDagger(drawing, places);
}

/** The heads of columns that are `step` apart: level if they fit so, else upright. */
function drawColumnHeads(drawing, names, left, step) {
  const isLevel = widest(names.flatMap((name) => name.split(" "))) <= step - 6;
  const heads = names.map((name) => wrapped(name, isLevel ? step - 6 : longestHead));
  drawing.height += isLevel ? lineHeight * greatest(heads.map(({ length }) => length)) + 3 : widest(heads.flat()) + 6;
  heads.forEach((lines, i) => {
    const place = `translate(${left + (i + 0.5) * step} ${drawing.height - 3})`;
    const depth = lineHeight * lines.length;
    drawing.add(
      isLevel
        ? textLines(lines, 0, -depth, { transform: place, "text-anchor": "middle" })
        : textLines(lines, 0, -depth / 2, { transform: `${place} rotate(-90)` }),
    );
  });
}

/** Topics against levels, coloured by how far the prevalence lies from the topic's mean. */
function drawLevels(drawing, column, count) {
  const { levels, name } = column;
  const means = data.topics.map((_, place) => meanPrevalence(column, place));
  const gaps = data.topics.map((_, place) => levels.map(({ prevalence }) => prevalence[place][0] - means[place]));
  const sizes = gaps.map((row) => greatest(row.map(Math.abs)));
  // By where they peak, so that the topics of one group or period stand together.
  const peaks = gaps.map((row) => row.indexOf(greatest(row)));
  const places = largestBy((place) => sizes[place], count).sort((a, b) => peaks[a] - peaks[b]);
  const fullest = roundStep(greatest(sizes, 1e-6));
  const paint = (gap) => ({ class: gap > 0 ? "above" : "below", "fill-opacity": Math.min(Math.sqrt(Math.abs(gap) / fullest), 1).toFixed(3) });
  const cross = (x, y) => `M${x - 2} ${y - 2}l4 4m0 -4l-4 4`;

  drawing.write(`Prevalence by ${name}${places.length < data.topics.length ? `, for the ${places.length} topics that differ most` : ""}`, "title");
  drawing.write("Percentage points above or below the topic’s prevalence in all documents:", "quiet");
  drawing.legend([
    ...[-1, -0.1, 0.1, 0.4, 1].map((part) => [filled(swatch("", 12), paint(part * fullest), []), inPoints(part * fullest) + (part === 1 ? " or more" : "")]),
    [shape("path", { class: "cross", d: cross(0, 0) }), "95% interval includes 0"],
  ]);

  // On a narrow screen a topic's name goes above its cells. Columns that still do not fit go to further blocks.
  const leastStep = lineHeight * greatest(levels.map((level) => wrapped(level.name, longestHead).length));
  const isStacked = drawing.width < 480;
  const numberWidth = widest(places.map((place) => topicRow(place, Infinity).number)) + 2;
  const left = isStacked ? 0 : clamp(drawing.width - levels.length * Math.max(leastStep, 18), 190, 290);
  const blocks = Math.ceil(levels.length / Math.max(Math.floor((drawing.width - left) / leastStep), 1));
  const across = Math.ceil(levels.length / blocks);
  const step = Math.min((drawing.width - left) / across, Math.max(leastStep, 110));
  const down = Math.ceil(places.length / Math.ceil(places.length / (isStacked ? 25 : 50)));
  const drawRow = (place, block) => {
    const { topic, number, lines } = topicRow(place, (isStacked ? drawing.width : left) - numberWidth - 14);
    const depth = lineHeight * lines.length + 2;
    const [top, height] = isStacked ? [drawing.height + depth, 13] : [drawing.height, depth];
    let crosses = "";
    const cells = block.map((level, i) => {
      const interval = level.prevalence[place];
      const x = left + i * step;
      if (!excludes(interval, means[place])) crosses += cross(x + step / 2, top + height / 2);
      const box = { x: x + 0.5, y: top + 0.5, width: step - 1, height: height - 1, ...paint(interval[0] - means[place]) };
      return shape("rect", box, tooltip(`Topic ${topic.id}, ${level.name}: ${described(interval, percent)}`));
    });
    const labels = [
      textLines([number], numberWidth, drawing.height + 1, { class: "quiet", "text-anchor": "end" }),
      textLines(lines, numberWidth + 6, drawing.height + 1),
    ];
    drawing.row({ topic }, top + height - drawing.height + (isStacked ? 6 : 0), ...labels, ...cells, shape("path", { class: "cross", d: crosses }));
  };
  for (let first = 0; first < levels.length; first += across) {
    const block = levels.slice(first, first + across);
    places.forEach((place, i) => {
      if (i % down === 0) {
        drawing.height += 8;
        drawColumnHeads(drawing, block.map((level) => printable(level.name)), left, step);
      }
      drawRow(place, block);
    });
  }
  drawing.height += 6;
  explainDagger(drawing, places);
}

class EffectFigures {
  #topic = data.topics[0];
  #views = []; // each a column, and one of its terms or else all its levels
  #showPrevalence;

  constructor(onChoose) {
    const { columns, documents, missing, seeds } = data.effects;
    for (const column of columns) {
      const noun = { groups: "groups", number: "ranges", date: "periods" }[column.kind];
      const levels = { column, text: `${column.name}: all ${noun}` };
      const terms = column.terms.map((term) => ({ column, term, text: column.kind === "groups" ? term.name : `${term.name}: trend` }));
      this.#views.push(...(terms.length > 1 ? [levels, ...terms] : [...terms, levels]));
    }
    const options = (texts) => texts.map((text, value) => element("option", { value }, printable(text)));
    const [view, limit, by] = ["effects-view", "effects-limit", "prevalence-column"].map(byId);
    view.append(...options(this.#views.map(({ text }) => text)));
    by.append(...options(columns.map(({ name }) => name)));
    by.hidden = columns.length === 1;
    limit.hidden = data.topics.length <= Number(limit.options[1].value);
    // A browser takes many seconds to draw more cells.
    if (columns.some(({ levels }) => levels.length * data.topics.length > 20000)) limit.selectedIndex = 1;

    byId("effects-hint").textContent =
      `From ${counted(documents, "document")}${missing > 0 ? `; ${whole(missing)} more lack a value` : ""}. ` +
      `The intervals cover the sampling of documents and the uncertainty of their proportions${seeds > 1 ? `, and the spread over ${seeds} seeds` : ", but not the luck of training"}. ` +
      "Each stands alone, so one in twenty misses by chance." +
      (columns.length > 1 ? " An effect is adjusted for the other columns, and a prevalence is not." : "");
    byId("effects-card").hidden = byId("prevalence-card").hidden = false;

    const showAll = showFigure("effects", () => `Effects of ${this.#views[view.value].text}`, (drawing, isOnPaper) => {
      const { column, term } = this.#views[view.value];
      if (term) drawTerm(drawing, term, Number(limit.value));
      else drawLevels(drawing, column, Number(limit.value));
      if (!isOnPaper) this.#mark(drawing.group);
    });
    this.#showPrevalence = showFigure("prevalence", () => `Topic ${this.#topic.id} by ${columns[by.value].name}`, (drawing) =>
      drawPrevalence(drawing, columns[by.value], this.#topic),
    );
    view.addEventListener("change", () => {
      by.value = columns.indexOf(this.#views[view.value].column);
      showAll();
      this.#showPrevalence();
    });
    limit.addEventListener("change", showAll);
    by.addEventListener("change", this.#showPrevalence);
    byId("effects").addEventListener("click", ({ target }) => {
      const row = target.closest("[data-topic]");
      if (row) onChoose(data.topics.find(({ id }) => id === Number(row.dataset.topic)));
    });
    showAll();
  }

  choose(topic) {
    this.#topic = topic;
    this.#showPrevalence();
    this.#mark(byId("effects"));
  }

  #mark(figure) {
    for (const row of figure.querySelectorAll("[data-topic]")) row.classList.toggle("current", Number(row.dataset.topic) === this.#topic.id);
  }
}
