// The header, the list of topics and the chosen topic, and what ties the parts of the page together.
"use strict";

const hasCoherence = data.topics.some((topic) => typeof topic.coherence === "number");

function showHeader() {
  const { model, corpus, topics } = data;
  document.title = `Topics of ${model.file}`;
  byId("title").replaceChildren(isolated(model.file));
  const unused = model.topics - topics.length;
  const meanCoherence = topics.reduce((sum, topic) => sum + topic.coherence, 0) / topics.length;
  const facts = [
    ["Model", typeof model.model === "string" && model.model.toUpperCase()],
    ["Topics", unused > 0 ? `${whole(topics.length)} of ${whole(model.topics)}` : whole(topics.length)],
    ["Words", whole(model.terms)],
    ["Corpus", corpus?.file],
    ["Documents", corpus && whole(corpus.documents)],
    ["Coherence", hasCoherence && decimal(meanCoherence, 3)],
    ["Steps", "steps_done" in model && whole(model.steps_done)],
    ["Seed", "seed" in model && String(model.seed)],
  ];
  for (const [name, value] of facts) {
    if (value) byId("facts").append(element("div", {}, element("dt", {}, name), element("dd", {}, isolated(value))));
  }
  const notices = [
    model.steps_done === 0 && "This model has not been trained: its topics are the random start.",
    model.complete === false && "This model is a checkpoint of a run that is not complete.",
    unused > 0 && `Left out of this page: ${counted(unused, "unused topic")}.`,
    !corpus && "Top documents and coherence are missing. For them, name a corpus after the model in ‘topics report’.",
  ];
  byId("notices").append(...notices.filter(Boolean).map((text) => element("p", { class: "notice" }, text)));
  byId("coherence-words").textContent = data.coherenceWords;
}

function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (dark) => {
    document.documentElement.classList.toggle("dark", dark);
    byId("theme").setAttribute("aria-pressed", dark);
  };
  setDark(system.matches);
  system.addEventListener("change", () => setDark(system.matches));
  byId("theme").addEventListener("click", () => setDark(!document.documentElement.classList.contains("dark")));
}

class Explorer {
  #chosen = data.topics[0];
  #soughtWord = null;
  #order = [];
  #map = new TopicMap((topic) => this.#choose(topic));
  #search;

  constructor() {
    byId("map-hint").textContent =
      "Near topics use like words, and area is share. Dotted lines lead to the nearest. " +
      `The plane holds ${percent(data.mapShare)} of the spread in Fisher-Rao distance.` +
      (data.landmarks < data.topics.length
        ? ` It is fitted to ${data.landmarks} of the topics. Neighbours are sought among those, and among topics with the same top words.`
        : "");
    byId("relevance").step = 1 / data.sliderSteps;
    byId("relevance").value = usualRelevance;
    byId("relevance").addEventListener("input", () => this.#showWords());
    if (!hasCoherence) byId("order").querySelector("[value=coherence]").remove();
    byId("order").addEventListener("change", () => this.#showList());
    byId("previous").addEventListener("click", () => this.#move(-1));
    byId("next").addEventListener("click", () => this.#move(1));
    byId("topics").addEventListener("keydown", (event) => this.#onKey(event));
    addEventListener("hashchange", () => this.#followAddress());

    const onWord = (word, shares) => {
      this.#soughtWord = word;
      this.#markSoughtWord();
      this.#map.highlight(shares);
    };
    this.#search = new WordSearch(onWord, (topic) => this.#choose(topic));
    this.#showList();
    this.#followAddress();
  }

  #followAddress() {
    this.#chosen = data.topics.find((topic) => location.hash === `#${topic.id}`) ?? this.#chosen;
    this.#showTopic();
  }

  #choose(topic) {
    this.#chosen = topic;
    this.#showTopic();
    history.replaceState(null, "", `#${topic.id}`);
  }

  #move(rows) {
    const place = this.#order.indexOf(this.#chosen) + rows;
    this.#choose(this.#order[Math.min(Math.max(place, 0), this.#order.length - 1)]);
  }

  #onKey(event) {
    const rows = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity }[event.key];
    if (rows === undefined) return;
    event.preventDefault();
    this.#move(rows);
  }

  #showList() {
    const key = byId("order").value;
    this.#order = [...data.topics].sort((a, b) => (key === "id" ? a.id - b.id : b[key] - a[key]));
    const option = (topic) => {
      const figure = key === "coherence" ? decimal(topic.coherence, 2) : percent(topic.share);
      const attributes = { id: `option-${topic.id}`, role: "option", "aria-selected": false };
      const node = element("li", attributes, ...topicCells(topic, figure));
      node.addEventListener("click", () => this.#choose(topic));
      return node;
    };
    byId("topics").replaceChildren(...this.#order.map(option));
    this.#markInList();
  }

  #markInList() {
    const list = byId("topics");
    const option = byId(`option-${this.#chosen.id}`);
    list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", false);
    option.setAttribute("aria-selected", true);
    list.setAttribute("aria-activedescendant", option.id);
    // scrollIntoView would move the whole page too.
    const leastScroll = option.offsetTop + option.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, leastScroll), option.offsetTop);
  }

  #showTopic() {
    const topic = this.#chosen;
    byId("topic-title").textContent = `Topic ${topic.id}`;
    const coherence = hasCoherence ? ` · coherence ${decimal(topic.coherence, 3)}` : "";
    byId("topic-facts").textContent = `${percent(topic.share)} of all tokens${coherence}`;
    this.#showWords();
    this.#showDocuments();
    this.#showNeighbours();
    this.#markInList();
    this.#map.choose(topic);
  }

  #showWords() {
    const weight = byId("relevance").valueAsNumber;
    byId("relevance-value").textContent = weight.toFixed(2);
    const words = relevantWords(this.#chosen, weight);
    const overall = data.words.probability;
    const longest = Math.max(...words.flatMap(([word, probability]) => [probability, overall[word]]));
    const bar = (kind, length) => element("span", { class: kind, style: `width: ${(100 * length) / longest}%` });
    const row = ([word, probability]) => {
      const text = data.words.text[word];
      const cells = [
        bar("own", probability),
        bar("overall", overall[word]),
        isolated(text),
        element("span", { class: "figure" }, percent(probability)),
      ];
      return element("li", { "data-word": word }, button(() => this.#search.showWord(word), { title: text }, ...cells));
    };
    byId("words").replaceChildren(...words.map(row));
    this.#markSoughtWord();
  }

  #markSoughtWord() {
    for (const row of byId("words").children) row.classList.toggle("found", Number(row.dataset.word) === this.#soughtWord);
  }

  #showDocuments() {
    const documents = this.#chosen.documents ?? [];
    const item = ({ row, name, proportion, tokens }) =>
      element(
        "li",
        { title: `Row ${row}, ${counted(tokens, "token")}\n${name}` },
        element("span", { class: "figure" }, `${(100 * proportion).toFixed(proportion < 0.9995 ? 1 : 0)}%`),
        isolated(name || `Row ${row}, ${counted(tokens, "token")}`),
      );
    byId("documents").replaceChildren(...documents.map(item));
    const whyNone = data.corpus ? "No document of the corpus uses this topic." : "These need a corpus.";
    byId("documents-hint").textContent = documents.length > 0 ? "By this topic’s share of the document." : whyNone;
  }

  #showNeighbours() {
    const row = ({ topic: place, distance }) => {
      const topic = data.topics[place];
      const visit = () => {
        this.#choose(topic);
        // The button that was pressed is gone, and the keyboard would start again from the top.
        byId("neighbours").querySelector("button").focus({ preventScroll: true });
      };
      return element("li", {}, button(visit, {}, ...topicCells(topic, distance.toFixed(2))));
    };
    byId("neighbours").replaceChildren(...this.#chosen.neighbours.map(row));
    byId("neighbours-title").hidden = this.#chosen.neighbours.length === 0;
  }
}

showHeader();
followTheme();
showCurves();
if (data.topics.length > 0) {
  new Explorer();
} else {
  document.querySelector("main").style.display = "block";
  for (const card of ["search", "list", "map", "topic"]) byId(`${card}-card`).hidden = true;
}
