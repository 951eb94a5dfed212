// The header, the list of topics and the chosen topic, and what ties the parts of the page together.
"use strict";

const hasCoherence = data.topics.some((topic) => typeof topic.coherence === "number");

/** What the list can be ordered by, the highest first. */
const measures = {
  share: { of: (topic) => topic.share, format: percent },
  ...(hasCoherence && { coherence: { of: (topic) => topic.coherence, format: (value) => decimal(value, 2) } }),
  exclusivity: { of: (topic) => topic.exclusivity, format: (value) => decimal(value, 2) },
  ...(data.sweep && { stability: { of: (topic) => topic.stability.similarity, format: (value) => decimal(value, 2) } }),
};

const fact = (name, value) => element("div", {}, element("dt", {}, name), element("dd", {}, isolated(value)));

function stabilitySentence({ stability: { isStable, similarity, recurrence } }) {
  const evidence =
    `Its versions match in ${percent(recurrence)} of the pairs of runs. ` +
    `Their mean similarity is ${decimal(similarity, 2)}, and a match needs more than ${decimal(data.sweep.chance, 2)}.`;
  return isStable
    ? `Stable: runs with other seeds find this topic again. ${evidence}`
    : `Unstable: runs with other seeds do not find this topic again reliably, so draw no conclusion from it alone. ${evidence}`;
}

function stabilityMeter(topic) {
  const { similarity } = topic.stability;
  const name = `Stability ${decimal(similarity, 2)}`;
  const level = element("span", { style: `height: ${100 * clamp(similarity, 0, 1)}%` });
  return element("span", { class: isUnstable(topic) ? "meter low" : "meter", role: "img", "aria-label": name, title: name }, level);
}

function showHeader() {
  const { model, corpus, topics } = data;
  document.title = `Topics of ${model.file}`;
  byId("title").replaceChildren(isolated(model.file));
  const unused = model.topics - topics.length;
  const mean = (measure) => decimal(topics.reduce((sum, topic) => sum + topic[measure], 0) / topics.length, 3);
  const unstable = topics.filter(isUnstable).length;
  const facts = [
    ["Model", typeof model.model === "string" && model.model.toUpperCase() + (data.sweep ? " consensus" : "")],
    ["Topics", unused > 0 ? `${whole(topics.length)} of ${whole(model.topics)}` : whole(topics.length)],
    ["Stable", data.sweep && `${whole(topics.length - unstable)} of ${whole(topics.length)}`],
    ["Words", whole(model.terms)],
    ["Corpus", corpus?.file],
    ["Documents", corpus && whole(corpus.documents)],
    ["Coherence", hasCoherence && mean("coherence")],
    ["Exclusivity", topics.length > 0 && mean("exclusivity")],
    ["Runs", model.members > 0 && whole(model.members)],
    ["Steps", !data.sweep && "steps_done" in model && whole(model.steps_done)],
    ["Seed", "seed" in model && String(model.seed)],
  ];
  for (const [name, value] of facts) {
    if (value) byId("facts").append(fact(name, value));
  }
  const notices = [
    model.steps_done === 0 && !data.sweep && "This model has not been trained: its topics are the random start.",
    model.complete === false && "This model is a checkpoint of a run that is not complete.",
    unstable > 0 &&
      `${counted(unstable, "topic")} of ${whole(topics.length)} ${unstable === 1 ? "is" : "are"} marked unstable. Runs with other seeds ` +
        "do not find such a topic again reliably, so it may be an accident of training, or one of several ways to cut up a theme.",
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
  #effects = data.effects && new EffectFigures((topic) => this.#choose(topic));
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
    offerSaving("words", () => `Words of topic ${this.#chosen.id}`, (drawing) =>
      drawWords(drawing, this.#chosen, byId("relevance").valueAsNumber),
    );
    byId("order").prepend(...Object.keys(measures).map((value) => element("option", { value }, `by ${value}`)));
    byId("order").value = "share";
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
    const { of, format } = measures[key] ?? measures.share;
    this.#order = [...data.topics].sort((a, b) => (key === "id" ? a.id - b.id : of(b) - of(a)));
    const option = (topic) => {
      const attributes = { id: `option-${topic.id}`, role: "option", "aria-selected": false };
      const node = element("li", attributes, ...topicCells(topic, format(of(topic))));
      if (data.sweep) node.append(stabilityMeter(topic));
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
    const shown = Object.entries(measures).map(([name, { of, format }]) => fact(name, format(of(topic))));
    byId("topic-facts").replaceChildren(...shown);
    if (data.sweep) filled(byId("topic-stability"), { class: isUnstable(topic) ? "notice" : "hint" }, []).textContent = stabilitySentence(topic);
    this.#showWords();
    this.#showDocuments();
    this.#showNeighbours();
    this.#markInList();
    this.#map.choose(topic);
    this.#effects?.choose(topic);
  }

  #showWords() {
    const weight = byId("relevance").valueAsNumber;
    byId("relevance-value").textContent = weight.toFixed(2);
    byId("words").replaceChildren(...wordRows(this.#chosen, weight, (word) => this.#search.showWord(word)));
    this.#markSoughtWord();
  }

  #markSoughtWord() {
    for (const row of byId("words").children) row.classList.toggle("found", Number(row.dataset.word) === this.#soughtWord);
  }

  #showDocuments() {
    const documents = documentRows(this.#chosen);
    byId("documents").replaceChildren(...documents);
    byId("documents").scrollTop = 0;
    byId("documents").hidden = documents.length === 0;
    const whyNone = data.corpus ? "No document of the corpus uses this topic." : "These need a corpus.";
    byId("documents-hint").textContent = documents.length > 0 ? "By this topic’s share of the document." : whyNone;
  }

  #showNeighbours() {
    const row = ({ topic: place, similarity }) => {
      const topic = data.topics[place];
      const visit = () => {
        this.#choose(topic);
        // The button that was pressed is gone, and the keyboard would start again from the top.
        byId("neighbours").querySelector("button").focus({ preventScroll: true });
      };
      return element("li", {}, button(visit, {}, ...topicCells(topic, similarity.toFixed(2))));
    };
    byId("neighbours").replaceChildren(...this.#chosen.neighbours.map(row));
    byId("neighbours-title").hidden = this.#chosen.neighbours.length === 0;
  }
}

showHeader();
followTheme();
if (data.sweep) showSweep();
else showTraining();
byId("list-hint").hidden = byId("stability-note").hidden = !data.sweep;
if (data.topics.length > 0) {
  new Explorer();
} else {
  document.querySelector("main").style.display = "block";
  for (const card of ["search", "list", "map", "topic"]) byId(`${card}-card`).hidden = true;
}
