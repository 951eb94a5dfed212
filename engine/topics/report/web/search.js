// Finds words, and shows the topics that use them.
"use strict";

class WordSearch {
  #input = byId("search");
  #folded = null; // the words without case or accents, made at the first search
  #onWord;
  #onTopic;

  /** `onWord` gets the word's place in data.words, or null, and a map from topics to their shares of it. */
  constructor(onWord, onTopic) {
    this.#onWord = onWord;
    this.#onTopic = onTopic;
    this.#input.placeholder = `Search ${counted(data.words.text.length, "word")}`;
    this.#input.addEventListener("input", () => this.#offer(this.#matches(this.#input.value)));
    this.#input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) byId("word-topics").querySelector("button")?.click();
    });
    this.#input.value = "";
    this.#offer([]);
  }

  showWord(word) {
    this.#input.value = data.words.text[word];
    this.#offer([word]);
  }

  static #fold(text) {
    return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("_", " ").trim();
  }

  /** The word itself, then those that start so, then those that contain it; the frequent first. */
  #matches(typed) {
    const query = WordSearch.#fold(typed);
    if (typed.trim() === "") return [];
    this.#folded ??= data.words.text.map(WordSearch.#fold);
    const [exact, equal, starting, containing] = [[], [], [], []];
    this.#folded.forEach((text, word) => {
      if (text === query) (data.words.text[word] === typed ? exact : equal).push(word);
      else if (text.startsWith(query)) starting.push(word);
      else if (text.includes(query)) containing.push(word);
    });
    const byFrequency = (a, b) => data.words.probability[b] - data.words.probability[a];
    return [exact, equal, starting, containing].flatMap((words) => words.sort(byFrequency).slice(0, 6)).slice(0, 6);
  }

  #offer(words) {
    const choices = words.map((word, i) => button(() => pick(i), {}, isolated(data.words.text[word])));
    const pick = (picked) => {
      choices.forEach((choice, i) => choice.setAttribute("aria-pressed", i === picked));
      this.#describe(words[picked] ?? null);
    };
    byId("matches").replaceChildren(...choices);
    pick(0);
  }

  #status(word) {
    if (word !== null) return `${percent(data.words.probability[word])} of all tokens. Its uses fall in:`;
    const sentences = this.#input.value.trim() === "" ? [] : ["No word matches."];
    if (data.words.text.length < data.model.terms) {
      sentences.push(
        `The search covers ${whole(data.words.text.length)} of the ${whole(data.model.terms)} words: ` +
          "the most frequent, and all that a topic shows.",
      );
    }
    return sentences.join(" ");
  }

  #describe(word) {
    const shares = new Map();
    const pairs = word === null ? [] : data.words.topics[word];
    for (let i = 0; i < pairs.length; i += 2) shares.set(data.topics[pairs[i]], pairs[i + 1] / 1000);
    const row = ([topic, share]) =>
      element("li", {}, button(() => this.#onTopic(topic), {}, ...topicCells(topic, percent(share))));
    byId("word-topics").replaceChildren(...[...shares].map(row));
    byId("search-status").textContent = this.#status(word);
    this.#onWord(word, shares);
  }
}
