#include "engine/corpus/editing.hpp"

#include <fmt/format.h>

#include "engine/corpus/corpus_writer.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/word_lists.hpp"
#include "kernels/core/error.hpp"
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
    if (size_ == 0) throw InputError(fmt::format("no document of {} is left", source.name()));
    attributes["made_from"] = source.name();
    attributes.merge(source.attributes());
    for (const char* key :
         {"import_key", "input_checksum", "word_list_checksum", "format_version", "program_version"})
      attributes.erase(key);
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

void FilterSettings::declare(SettingList& list) {
  list.argument("corpus", corpus, "From 'corpus import'");
  list.output(output, "The corpus to write").required();
  list.include(pruning);
  list.text("like", like, "FILE", "Take the vocabulary of this corpus or model").by_default("none");
  list.integer("min-tokens", min_tokens, {0}, "Drop documents that are left with fewer tokens");
  list.text("encoding", encoding, "NAME", "Of a stop list that is not UTF-8").operational();
}

CorpusSize filter_corpus(const FilterSettings& settings) {
  std::vector<std::string> inputs = split_at(settings.pruning.stop_words, '\n');
  inputs.insert(inputs.end(), {settings.corpus, settings.like});
  const OutputFile output(settings.output, inputs);
  const CorpusFile corpus(settings.corpus);
  corpus.require_whole_counts();
  std::vector<std::int32_t> ids(corpus.terms(), -1);
  std::vector<std::string> words;
  if (!settings.like.empty()) {
    if (!recorded_settings(settings.pruning).empty())
      throw InputError(fmt::format("{} fixes the vocabulary, so it cannot be pruned as well", key("like")));
    VocabularyChoice choice =
        listed_vocabulary(Hdf5File::open(settings.like).dataset("/vocabulary").read_strings(), false);
    std::ranges::transform(corpus.vocabulary(), ids.begin(), choice.lookup);
    words = std::move(choice.words);
  } else {
    const std::string& source = settings.pruning.stop_words;
    const std::vector<std::string> listed =
        read_stop_words(source.empty() ? "none" : source, settings.encoding);
    const std::unordered_set stop_words(listed.begin(), listed.end());
    Pruner pruner(settings.pruning, stop_words, corpus.documents());
    for (const Term& term : terms_of(corpus)) pruner.offer(term);
    for (Term& term : pruner.finish(false, corpus.name())) {
      ids[term.id] = static_cast<std::int32_t>(words.size());
      words.push_back(std::move(term.word));
    }
  }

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
    if (tokens >= settings.min_tokens) kept.add(row, entries);
  });
  Attributes attributes = recorded_settings(settings);
  if (corpus.attributes().contains("counted") && words != corpus.vocabulary())
    attributes["renumbered"] = true;
  return kept.finish(words, std::move(attributes), corpus);
}

void SplitSettings::declare(SettingList& list) {
  list.argument("corpus", corpus, "From 'corpus import' or 'corpus generate'");
  list.output(output, "The documents to train on").required();
  list.text("test", test, "FILE", "The documents that are held out").required().operational();
  list.integer("test-documents", test_documents, {1}, "How many, chosen at random")
      .by_default("a tenth, at most 10,000");
}

std::array<CorpusSize, 2> split_corpus(const SplitSettings& settings, Index seed) {
  if (std::filesystem::weakly_canonical(std::filesystem::absolute(settings.test)) ==
      std::filesystem::weakly_canonical(std::filesystem::absolute(settings.output.label)))
    throw InputError(fmt::format("{} and {} name the same file", key("output"), key("test")));
  const OutputFile train_file(settings.output, {settings.corpus});
  const OutputFile test_file({settings.test, settings.output.overwrite}, {settings.corpus});
  const CorpusFile corpus(settings.corpus);
  corpus.require_whole_counts();
  const Index count = corpus.documents();
  const Index held_out = settings.test_documents.value_or(std::clamp<Index>(count / 10, 1, 10'000));
  if (held_out >= count)
    throw InputError(
        fmt::format("holding out {} documents leaves none of the {} of {}", held_out, count, corpus.name()));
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
