// What the figures are drawn with. Text is measured and wrapped, so none is cut off. Lengths are in pixels.
"use strict";

// These three have the same widths, so a saved figure fits on another computer too.
const figureFont = 'Arial, Helvetica, "Liberation Sans", sans-serif';
const fontSize = 12;
const lineHeight = 15;

const measurer = document.createElement("canvas").getContext("2d");

function textWidth(text, isBold = false) {
  measurer.font = `${isBold ? "bold " : ""}${fontSize}px ${figureFont}`;
  return measurer.measureText(text).width;
}

const greatest = (values, least = -Infinity) => values.reduce((a, b) => Math.max(a, b), least);
const smallest = (values, most = Infinity) => values.reduce((a, b) => Math.min(a, b), most);
const widest = (texts, isBold) => greatest(texts.map((text) => textWidth(text, isBold)), 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** A user's text for a figure: without the characters that XML forbids, or that turn other text around. */
const printable = (text) =>
  text.replace(/\s+/g, " ").replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, "\ufffd").replace(/\p{Bidi_Control}/gu, "");

// Where a line may break, the best first: after a space, after punctuation, and between letters.
const breaks = [/[^ ]+ ?/g, /[^.,/_=-]*[.,/_=-]|[^.,/_=-]+/g, /\P{M}\p{M}*|\p{M}+/gu];

/** Lines of at most `width`. A word is broken only if it is longer than a line. */
function wrapped(text, width, isBold = false) {
  const fits = (line) => textWidth(line.trimEnd(), isBold) <= width;
  const lines = [""];
  const add = (piece, depth) => {
    if (fits(lines.at(-1) + piece)) lines.push(lines.pop() + piece);
    else if (depth < breaks.length && !fits(piece)) piece.match(breaks[depth])?.forEach((part) => add(part, depth + 1));
    else lines.push(piece);
  };
  add(printable(text).trim(), 0);
  return lines.map((line) => line.trim()).filter((line, i) => line !== "" || i === lines.length - 1);
}

/** As many whole words of a topic's name as fit on a line. A first word that does not fit is wrapped. */
function nameLines(topic, width) {
  let line = topic.name[0];
  for (const word of topic.name.slice(1)) {
    if (textWidth(printable(`${line}, ${word}`)) > width) break;
    line += `, ${word}`;
  }
  return wrapped(line, width);
}

/** Lines of text, the top of the first at `top`. */
function textLines(lines, x, top, attributes = {}) {
  const baseline = (i) => top + lineHeight * i + 11.5;
  return shape("g", attributes, ...lines.map((line, i) => shape("text", { x, y: baseline(i) }, line)));
}

const tooltip = (text) => shape("title", {}, printable(text));

/** A figure, or a part of one, that grows from the top down. */
class Drawing {
  group = shape("g", {});
  height = 0;

  constructor(width) {
    this.width = width;
  }

  add(...nodes) {
    this.group.append(...nodes);
  }

  /** A wrapped paragraph below all else. With `middle`, it is centred there as far as the edges allow. */
  write(text, kind = "", middle = null) {
    const lines = wrapped(text, this.width - 8, kind === "title");
    const half = widest(lines) / 2 + 2;
    const x = middle === null ? 1 : clamp(middle, half, this.width - half);
    this.add(textLines(lines, x, this.height, { class: kind, "text-anchor": middle === null ? "start" : "middle" }));
    this.height += lines.length * lineHeight + 4;
  }

  /** Each key is a shape about the origin, up to 16 wide, and its meaning. */
  legend(keys) {
    let x = 0;
    let rowHeight = 0;
    for (const [mark, text] of keys) {
      const lines = wrapped(text, this.width - 30);
      const width = 23 + widest(lines);
      if (x > 0 && x + width > this.width - 4) [x, this.height, rowHeight] = [0, this.height + rowHeight, 0];
      this.add(
        shape("g", { class: "key", transform: `translate(${x + 9} ${this.height + 7.5})` }, mark),
        textLines(lines, x + 23, this.height, { class: "quiet" }),
      );
      x += width + 16;
      rowHeight = Math.max(rowHeight, lines.length * lineHeight + 3);
    }
    this.height += rowHeight;
  }

  /** A row of tick labels below all else. Those that would touch are left out, the last in `ticks` first. */
  tickLabels(ticks, x) {
    const taken = [];
    for (const { value, text, kind = "quiet" } of ticks) {
      const half = textWidth(text, kind !== "quiet") / 2;
      const middle = clamp(x(value), half + 1, this.width - half - 1);
      if (taken.some((other) => Math.abs(other.middle - middle) < other.half + half + 6)) continue;
      taken.push({ middle, half });
      this.add(textLines([text], middle, this.height, { class: kind, "text-anchor": "middle" }));
    }
    this.height += lineHeight + 2;
  }

  /** Axes with a grid below all else. Returns the functions from values to pixels. */
  plot(across, up, height) {
    this.write(up.title);
    const left = widest(up.ticks.map(({ text }) => text)) + 8;
    const [top, right] = [this.height + 6, this.width - 10];
    const bottom = top + height;
    const x = scale(across, left, right);
    const y = scale(up, bottom, top);
    for (const { value, text } of up.ticks) {
      this.add(
        shape("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
        textLines([text], left - 6, y(value) - 7.5, { class: "quiet", "text-anchor": "end" }),
      );
    }
    const marks = across.ticks.map(({ value }) => `M${x(value)} ${bottom}v4`).join("");
    this.add(shape("path", { class: "axis", d: `M${left} ${bottom}H${right}${marks}` }));
    this.height = bottom + 5;
    this.tickLabels(across.ticks, x);
    this.write(across.title, "", (left + right) / 2);
    return { x, y, top, bottom };
  }

  /** One row of a chart, below all else. If it stands for a topic, a press on it can choose that. */
  row({ topic, tip }, height, ...nodes) {
    const back = shape("rect", { class: "back", x: 0, y: this.height, width: this.width, height });
    this.add(shape("g", topic ? { class: "row", "data-topic": topic.id } : { class: "row" }, tip ? tooltip(tip) : "", back, ...nodes));
    this.height += height;
  }

  /**
   * A chart of rows along one axis, with a dashed line at `reference`. A row has the `lines` of its label and
   * `marks(x, y)`, and may have a `number` before the label and a `note` at the far end.
   */
  rows(rows, axis, reference = null) {
    const room = (texts, gap) => (texts[0] === undefined ? 0 : widest(texts) + gap);
    const indent = room(rows.map(({ number }) => number), 8);
    const left = indent + widest(rows.flatMap(({ lines }) => lines)) + 12;
    const right = this.width - 10 - room(rows.map(({ note }) => note), 4);
    const x = scale(axis, left, right);
    const grid = shape("path", { class: "grid" });
    this.add(grid);
    let [rules, references] = ["", ""];
    // A long chart repeats its scale, so that one is always in view.
    const down = Math.ceil(rows.length / Math.ceil(rows.length / 40));
    if (rows.length > 25) this.tickLabels(axis.ticks, x);
    for (let first = 0; first < rows.length; first += down) {
      const top = this.height;
      for (const row of rows.slice(first, first + down)) {
        const height = lineHeight * row.lines.length + 3;
        const cell = (lines, at, attributes) => textLines(lines, at, this.height + (height - lineHeight * lines.length) / 2, attributes);
        const aside = (text, at) => (text ? cell([text], at, { class: "quiet", "text-anchor": "end" }) : "");
        const label = indent > 0 ? cell(row.lines, indent) : cell(row.lines, left - 10, { "text-anchor": "end" });
        this.row(row, height, aside(row.number, indent - 6), label, aside(row.note, this.width - 2), ...row.marks(x, this.height + height / 2));
      }
      rules += axis.ticks.map(({ value }) => `M${x(value)} ${top}V${this.height}`).join("");
      if (reference !== null) references += `M${x(reference)} ${top}V${this.height}`;
      this.add(shape("path", { class: "axis", d: `M${left} ${this.height}H${right}` }));
      this.height += 3;
      this.tickLabels(axis.ticks, x);
    }
    grid.setAttribute("d", rules);
    grid.after(shape("path", { class: "reference", d: references }));
    this.write(axis.title, "", (left + right) / 2);
  }
}

const scale = ({ low, high }, from, to) => (value) => from + ((to - from) * (value - low)) / (high - low || 1);

/** The usual step of 1, 2 or 5 times a power of ten that cuts `span` into about `count` parts. */
const tickStep = (span, count) => roundStep((1.7 * span) / count);

/** Ticks at the multiples of `step` from `low` to `high`. `factor` and `unit` change only their labels. */
function roundTicks(low, high, step, { factor = 1, unit = "", useGrouping = true } = {}) {
  const digits = Math.max(Math.ceil(-Math.log10(step * factor) - 1e-9), 0);
  const format = digits > 7 || Math.max(-low, high) * factor >= 1e12
    ? { notation: "scientific", maximumSignificantDigits: 12 }
    : { minimumFractionDigits: digits, useGrouping };
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => {
    const value = (first + i) * step + 0; // never −0
    return { value, text: (value * factor).toLocaleString("en", format).replaceAll("-", "−") + unit };
  });
}

/** An axis whose round ends cover `values`. */
function roundAxis(title, values, count, { leastStep = 0, ...style } = {}) {
  const known = values.filter(Number.isFinite);
  const [least, most] = known.length > 0 ? [smallest(known), greatest(known)] : [0, 0];
  const step = Math.max(tickStep(most - least || Math.abs(most) / 10 || 0.01, count), leastStep);
  const low = Math.floor(least / step + 1e-9) * step;
  const high = Math.max(Math.ceil(most / step - 1e-9) * step, low + step);
  return { title, low, high, ticks: roundTicks(low, high, step, style) };
}

const inPercent = { factor: 100, unit: "%" };

/** A line through [x, y], with dots if they are few. */
function curveLine(kind, pixels, mostDots = 30) {
  const dots = pixels.length > mostDots ? [] : pixels.map(([cx, cy]) => shape("circle", { cx, cy, r: 3 }));
  return shape("g", { class: `curve ${kind}` }, shape("polyline", { points: pixels.join(" ") }), ...dots);
}

/** The area along [x, one edge, the other edge]. */
function band(pixels) {
  const outline = [...pixels.map(([x, y]) => [x, y]), ...pixels.map(([x, , y]) => [x, y]).reverse()];
  return shape("polygon", { class: "band", points: outline.join(" ") });
}

const swatch = (kind, height = 10) => shape("rect", { class: kind, x: -8, y: -height / 2, width: 16, height });
