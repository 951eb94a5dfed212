#include "engine/corpus/editing.hpp"

#include "engine/corpus/corpus_writer.hpp"
#include "engine/io/errors.hpp"
#include "kernels/core/random.hpp"

namespace infogeo {
namespace {

/// Writes some of a corpus's documents, with their notes.
class Excerpt {
 public:
  Excerpt(const OutputFile& output, const DocumentNotes& notes) : writer_(output), source_notes_(notes) {}

  template <class Entries>
  void add(Index row, Entries& entries) {
    writer_.add(entries);
    for (std::size_t note = 0; note < note_names.size(); ++note) {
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

Renumbering renumbering_to(const CorpusFile& corpus, std::vector<std::string> words) {
  VocabularyChoice choice = listed_vocabulary(std::move(words), false);
  std::vector<std::int32_t> ids(corpus.terms(), -1);
  std::ranges::transform(corpus.vocabulary(), ids.begin(), choice.lookup);
  return {std::move(choice.words), std::move(ids)};
}

Renumbering renumbering_by_pruning(const CorpusFile& corpus, const PruningOptions& pruning,
                                   const std::unordered_set<std::string>& stop_words) {
  Pruner pruner(pruning, stop_words, corpus.documents());
  for (const Term& term : terms_of(corpus)) pruner.offer(term);
  Renumbering kept{.ids = std::vector<std::int32_t>(corpus.terms(), -1)};
  for (Term& term : pruner.finish(false, corpus.name())) {
    kept.ids[term.id] = static_cast<std::int32_t>(kept.words.size());
    kept.words.push_back(std::move(term.word));
  }
  return kept;
}

CorpusSize filter_corpus(const CorpusFile& corpus, const Renumbering& renumbering, Index min_tokens,
                         const OutputFile& output, Attributes attributes) {
  const std::vector<std::int32_t>& ids = renumbering.ids;
  const std::vector<std::string>& words = renumbering.words;
  const DocumentNotes notes = corpus.notes();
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

  const DocumentNotes notes = corpus.notes();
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
