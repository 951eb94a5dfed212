#include "engine/corpus/editing.hpp"

#include "engine/corpus/corpus_writer.hpp"
#include "engine/corpus/word_identity.hpp"
#include "engine/io/errors.hpp"
#include "kernels/core/random.hpp"

namespace infogeo {
namespace {

/// Writes some of a corpus's documents, with their notes.
class Excerpt {
 public:
  Excerpt(const OutputFile& output, const DocumentNotes& notes)
      : writer_(output), source_notes_(notes), notes_(notes.kept_names) {}

  template <class Entries>
  void add(Index row, Entries& entries) {
    writer_.add(entries);
    for (std::size_t note = 0; note < notes_.columns.size(); ++note) {
      if (!source_notes_.columns[note].empty()) notes_.set(note, size_, source_notes_.columns[note][row]);
    }
    ++size_;
  }

  CorpusSize finish(const std::vector<std::string>& words, Attributes attributes, const CorpusFile& source) {
    if (size_ == 0) throw input_error("no document of {} is left", source.name());
    attributes["made_from"] = source.name();
    attributes.merge(source.attributes());
    for (const char* name :
         {"import_key", "input_checksum", "word_list_checksum", "format_version", "program_version"})
      attributes.erase(name);
    notes_.write(writer_.file(), size_);
    return writer_.finish(words, attributes);
  }

 private:
  CorpusWriter writer_;
  const DocumentNotes& source_notes_;
  DocumentNotes notes_;
  Index size_ = 0;
};

std::vector<Term> terms_of(const CorpusFile& corpus) {
  std::vector<Term> terms;
  for (std::string& word : corpus.vocabulary())
    terms.push_back({.word = std::move(word), .id = std::ssize(terms)});
  for_each_document(corpus, [&](Index /*row*/, const Document& document) {
    for (Index k = 0; k < document.size(); ++k) {
      terms[document.words[k]].documents += document.counts[k] > 0 ? 1 : 0;
      terms[document.words[k]].tokens += document.counts[k];
    }
  });
  return terms;
}

}  // namespace

Renumbering renumbering_to(const CorpusFile& corpus, std::vector<std::string> words, const Attributes& like,
                           const std::optional<Renumbering>& newcomers) {
  const Attributes own = corpus.attributes();
  const bool by_stems = are_stemmed_alike(own, like);
  const std::vector<std::string> shown = corpus.vocabulary();
  const std::vector<std::string> terms = by_stems ? word_identities(shown, own) : shown;
  Renumbering to{.ids = std::vector<std::int32_t>(corpus.terms()),
                 .shows_words = by_stems && shows_stems_as_words(like)};
  std::ranges::transform(terms, to.ids.begin(),
                         listed_vocabulary(by_stems ? word_identities(words, like) : words, false).lookup);
  if (newcomers && to.shows_words && !shows_stems_as_words(own))
    throw input_error("{} holds stems without their words\nImport its text again, with {} and {}.",
                      corpus.name(), key("like"), key("new-words"));
  to.words = std::move(words);
  for (Index id = 0; newcomers && id < corpus.terms(); ++id) {
    if (to.ids[id] >= 0 || newcomers->ids[id] < 0) continue;
    to.ids[id] = static_cast<std::int32_t>(to.words.size());
    to.words.push_back(to.shows_words ? shown[id] : terms[id]);
  }
  if (std::ssize(to.words) > max_terms)
    throw input_error("the vocabulary would have {} words, and the limit is {}", to.words.size(), max_terms);
  return to;
}

Renumbering renumbering_by_pruning(const CorpusFile& corpus, const PruningOptions& pruning,
                                   const std::unordered_set<std::string>& stop_words) {
  const Attributes attributes = corpus.attributes();
  Renumbering kept{.ids = std::vector<std::int32_t>(corpus.terms(), -1),
                   .shows_words = shows_stems_as_words(attributes)};
  const std::vector<std::string> shown = corpus.vocabulary();
  const std::vector<std::string> stems = word_identities(shown, attributes);
  Pruner pruner(pruning, stop_words, corpus.documents());
  for (Term& term : terms_of(corpus)) {
    // A list may name a stem, or the word that shows it.
    if (kept.shows_words && stop_words.contains(term.word)) continue;
    term.word = stems[term.id];
    pruner.offer(term);
  }
  for (const Term& term : pruner.finish(false, corpus.name())) {
    kept.ids[term.id] = static_cast<std::int32_t>(kept.words.size());
    kept.words.push_back(shown[term.id]);
  }
  return kept;
}

CorpusSize filter_corpus(const CorpusFile& corpus, const Renumbering& renumbering, Index min_tokens,
                         const OutputFile& output, Attributes attributes) {
  const std::vector<std::int32_t>& ids = renumbering.ids;
  const std::vector<std::string>& words = renumbering.words;
  const DocumentNotes notes = corpus.all_notes();
  Excerpt kept(output, notes);
  std::vector<Entry> entries;
  for_each_document(corpus, [&](Index row, const Document& document) {
    entries.clear();
    Index tokens = 0;
    for (Index k = 0; k < document.size(); ++k) {
      if (ids[document.words[k]] < 0) continue;
      entries.push_back({ids[document.words[k]], document.counts[k]});
      tokens += document.counts[k];
    }
    if (tokens >= min_tokens) kept.add(row, entries);
  });

  if (corpus.attributes().contains("counted") && words != corpus.vocabulary())
    attributes["renumbered"] = true;
  if (renumbering.shows_words != shows_stems_as_words(corpus.attributes()))
    attributes["vocabulary_shows"] = std::string(renumbering.shows_words ? "words" : "stems");
  return kept.finish(words, std::move(attributes), corpus);
}

std::array<CorpusSize, 2> split_corpus(const CorpusFile& corpus, std::optional<Index> test_documents,
                                       Index seed, const OutputFile& train_file,
                                       const OutputFile& test_file) {
  const Index count = corpus.documents();
  const Index held_out = test_documents.value_or(std::clamp<Index>(count / 10, 1, 10'000));
  if (held_out >= count)
    throw input_error("holding out {} documents leaves none of the {} of {}", held_out, count, corpus.name());
  train_file.require_space(8 * (corpus.nonzeros() + count));

  const DocumentNotes notes = corpus.all_notes();
  Excerpt train(train_file, notes);
  Excerpt test(test_file, notes);
  Random random(seed, RandomUse::validation_split, 1);
  Index wanted = held_out;
  for_each_document(corpus, [&](Index row, const Document& document) {
    const bool is_test = random.uniform() * static_cast<double>(count - row) < static_cast<double>(wanted);
    wanted -= is_test ? 1 : 0;
    (is_test ? test : train).add(row, document);
  });
  const std::vector<std::string> words = corpus.vocabulary();
  const auto attributes = [&](const char* part) {
    return Attributes{{"part", std::string(part)}, {"test_documents", held_out}, {"split_seed", seed}};
  };
  const CorpusSize test_size = test.finish(words, attributes("test"), corpus);
  return {train.finish(words, attributes("train"), corpus), test_size};
}

}  // namespace infogeo
