// The chosen topic's words and documents.
"use strict";

const longestBar = (words) => greatest(words.flatMap(([word, probability]) => [probability, data.words.probability[word]]));

/** The rows of a topic's words. `onWord` gets the place in data.words of one that is pressed. */
function wordRows(topic, weight, onWord) {
  const words = relevantWords(topic, weight);
  const longest = longestBar(words);
  const bar = (kind, length) => element("span", { class: kind, style: `width: ${(100 * length) / longest}%` });
  return words.map(([word, probability]) => {
    const cells = [
      bar("own", probability),
      bar("overall", data.words.probability[word]),
      isolated(data.words.text[word]),
      element("span", { class: "figure" }, percent(probability)),
    ];
    return element("li", { "data-word": word }, button(() => onWord(word), {}, ...cells));
  });
}

/** The same as a bar chart, for saving. */
function drawWords(drawing, topic, weight) {
  drawing.width = 420;
  drawing.write(`Topic ${topic.id}: top words at relevance ${weight.toFixed(2)}`, "title");
  const words = relevantWords(topic, weight);
  const rows = words.map(([word, probability]) => ({
    lines: wrapped(data.words.text[word], 190),
    marks: (x, y) => {
      const bar = (kind, length, height) =>
        shape("rect", { class: kind, x: x(0), y: y - height / 2, width: x(length) - x(0), height });
      return [bar("bar", probability, 12), bar("solid", data.words.probability[word], 4)];
    },
  }));
  drawing.rows(rows, roundAxis("Share of tokens", [0, longestBar(words)], 4, inPercent));
  drawing.legend([[swatch("bar"), "In this topic"], [swatch("solid", 4), "In all topics"]]);
}

/** A snippet as text nodes, in which the topic's top words are marked. */
function quoted(snippet, topic) {
  const own = new Set(relevantWords(topic, usualRelevance).map(([word]) => data.words.text[word].toLowerCase()));
  const pieces = snippet.split(/([\p{L}\p{M}\p{N}]+)/u).map((piece) => (own.has(piece.toLowerCase()) ? element("mark", {}, piece) : piece));
  return element("blockquote", { dir: "auto" }, ...pieces);
}

function documentRows(topic) {
  return (topic.documents ?? []).map(({ row, name, proportion, tokens, snippet }) => {
    const place = `Row ${row}, ${counted(tokens, "token")}`;
    return element(
      "li",
      { title: place },
      element("span", { class: "figure" }, `${(100 * proportion).toFixed(proportion < 0.9995 ? 1 : 0)}%`),
      element("div", {}, isolated(name || place), snippet ? quoted(snippet, topic) : ""),
    );
  });
}
