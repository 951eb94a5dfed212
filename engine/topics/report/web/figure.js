// Keeps a figure at the width of its card, and saves it as a file.
"use strict";

const paperWidth = 624; // 6.5 inches, the width of a page's text

/** Moves the page's styles into attributes, which every program that reads SVG understands. */
function inlineStyles(svg) {
  const names = ["fill", "fill-opacity", "stroke", "stroke-opacity", "stroke-width", "stroke-dasharray",
    "stroke-linejoin", "font-weight", "text-anchor"];
  const found = [];
  const visit = (node, inherited) => {
    const style = getComputedStyle(node);
    const values = names.map((name) => style.getPropertyValue(name).replaceAll("px", ""));
    found.push([node, values.map((value, i) => [names[i], value]).filter(([, value], i) => value !== inherited[i])]);
    for (const child of node.children) visit(child, values);
  };
  svg.querySelectorAll("title, .back").forEach((tip) => tip.remove());
  visit(svg, []);
  for (const [node, attributes] of found) {
    for (const name of ["class", "style", "data-topic"]) node.removeAttribute(name);
    filled(node, Object.fromEntries(attributes), []);
  }
}

/** A drawing as the text of an SVG file: dark on white, whatever the page's theme. */
function standalone(drawing, title) {
  const margin = 8;
  const [width, height] = [drawing.width + 2 * margin, Math.ceil(drawing.height) + 2 * margin];
  const frame = { x: -margin, y: -margin, width, height };
  const attributes = { width, height, viewBox: Object.values(frame).join(" "), "font-family": figureFont, "font-size": fontSize };
  const svg = shape("svg", attributes, shape("rect", { ...frame, fill: "#fff" }), drawing.group);
  const paper = element("div", { class: "paper" }, svg);
  document.body.append(paper);
  inlineStyles(svg);
  paper.remove();
  svg.prepend(tooltip(title));
  return { text: `<?xml version="1.0" encoding="UTF-8"?>\n${new XMLSerializer().serializeToString(svg)}\n`, width, height };
}

/** At four times the size, or as near as the largest canvas of every browser allows. */
async function asPng({ text, width, height }) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(text)}`;
  await image.decode();
  const factor = Math.min(4, 16384 / height, Math.sqrt(16e6 / (width * height)));
  const canvas = element("canvas", { width: Math.floor(width * factor), height: Math.floor(height * factor) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((done) => canvas.toBlob(done));
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Fills the element `save-ID`. `draw(drawing)` draws the figure for paper; `name()` names it and its file. */
function offerSaving(id, name, draw) {
  const save = async (format) => {
    const drawing = new Drawing(paperWidth);
    draw(drawing);
    const file = standalone(drawing, name());
    const blob = format === "png" ? await asPng(file) : new Blob([file.text], { type: "image/svg+xml" });
    const stem = `${data.model.file.replace(/\.[^.]*$/, "")} ${name()}`.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-");
    download(blob, `${[...stem.toLowerCase()].slice(0, 80).join("")}.${format}`);
  };
  const offer = (format) => {
    const text = format.toUpperCase();
    return button(() => save(format), { class: format, "aria-label": `Save this figure as ${text}` }, text);
  };
  byId(`save-${id}`).append("Save", offer("svg"), offer("png"));
}

/** Shows `draw(drawing, isOnPaper)` in the element `id`, and offers to save it. Returns a function that draws it again. */
function showFigure(id, name, draw) {
  const svg = byId(id);
  let width = 0;
  const redraw = () => {
    width = svg.parentElement.clientWidth;
    if (width < 120) return;
    const drawing = new Drawing(width);
    draw(drawing, false);
    filled(svg, { width, height: Math.ceil(drawing.height), "aria-label": name() }, []).replaceChildren(drawing.group);
  };
  // Drawing changes heights, which an observer may not do while it is being told of others.
  new ResizeObserver(() => svg.parentElement.clientWidth !== width && requestAnimationFrame(redraw)).observe(svg.parentElement);
  offerSaving(id, name, (drawing) => draw(drawing, true));
  return redraw;
}
