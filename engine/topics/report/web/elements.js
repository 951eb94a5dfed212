// The report's data, and ways to put it on the page. Words and titles only ever become text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function element(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function button(onPress, attributes, ...children) {
  const node = element("button", { type: "button", ...attributes }, ...children);
  node.addEventListener("click", onPress);
  return node;
}

/** A user's text, kept apart so that right-to-left writing reorders nothing around it. */
const isolated = (text) => element("bdi", {}, text);

const whole = (value) => Math.round(value).toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const decimal = (value, digits) => (value === null ? "–" : value.toFixed(digits).replace(/^-(?=[0.]*$)/, "").replace("-", "−"));

function percent(share) {
  if (share > 0 && share < 1e-5) return "<0.001%";
  return `${share >= 0.0995 || share === 0 ? Math.round(100 * share) : (100 * share).toPrecision(2)}%`;
}

/** The largest of 1, 2 or 5 times a power of ten that is at most `limit`. */
function roundStep(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * ([5, 2].find((factor) => factor * power <= limit) ?? 1);
}

/** A topic's top words as [place in data.words, probability], the most relevant first. */
function relevantWords(topic, weight) {
  const relevance = ([word, probability]) =>
    Math.log(probability) - (1 - weight) * Math.log(data.words.probability[word]);
  return [...topic.words].sort((a, b) => relevance(b) - relevance(a)).slice(0, data.shownWords);
}

const usualRelevance = 0.6; // as Sievert and Shirley advise

// Names stay as they are while the slider moves, so that a topic can be found again.
for (const topic of data.topics) {
  topic.name = relevantWords(topic, usualRelevance).slice(0, 6).map(([word]) => data.words.text[word]);
}

/** Only a consensus model knows. */
const isUnstable = (topic) => topic.stability?.isStable === false;

/** The cells of a row that stands for a topic. */
function topicCells(topic, figure) {
  const words = topic.name.flatMap((word) => [isolated(word), " "]);
  const number = element("span", { class: "number" }, topic.id);
  number.style.minWidth = `${String(data.model.topics - 1).length}ch`;
  const label = element("span", { class: "label" }, ...words, isUnstable(topic) ? element("span", { class: "unstable" }, "unstable") : "");
  return [number, label, element("span", { class: "figure" }, figure)];
}
