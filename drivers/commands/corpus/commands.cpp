#include <fmt/ranges.h>

#include <deque>

#include "drivers/commands/command.hpp"
#include "drivers/commands/corpus/import.hpp"
#include "drivers/commands/topics/options.hpp"
#include "engine/corpus/editing.hpp"
#include "engine/corpus/formats/formats.hpp"
#include "engine/corpus/text/word_lists.hpp"
#include "engine/corpus/word_identity.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/errors.hpp"
#include "engine/topics/generate.hpp"

namespace infogeo::drivers {
namespace {

Report generate(const topics::GenerateSettings& settings, Runtime& runtime) {
  CorpusSize size;
  runtime.ranks().on_root([&] { size = topics::generate_corpus(settings, runtime); });
  return describe_corpus(settings.output.label, size);
}

struct FilterSettings {
  Source corpus;
  Sink output;
  PruningOptions pruning;
  Source like;
  bool new_words = false;
  Index min_tokens = 0;
  std::string encoding = "utf-8";

  void declare(SettingList& list) {
    list.argument("corpus", corpus, "From 'corpus import'");
    list.output(output, "The corpus to write").required();
    list.include(pruning);
    list.input("like", like, "FILE", "Take the vocabulary of this corpus or model").by_default("none");
    list.flag("new-words", new_words, "With --like: after its words, keep the others that pruning leaves");
    list.integer("min-tokens", min_tokens, {0}, "Drop documents that are left with fewer tokens");
    list.text("encoding", encoding, "NAME", "Of a stop list that is not UTF-8").operational();
  }
};

Renumbering new_vocabulary(const CorpusFile& corpus, const FilterSettings& settings) {
  require_like_for_new_words(settings.like, settings.new_words);
  std::optional<Renumbering> pruned;
  if (settings.like.empty() || settings.new_words) {
    std::vector<std::string> stop_words =
        read_stop_words(settings.pruning.stop_words, settings.encoding, letter_case_of(corpus.attributes()));
    for (const std::string& word : split_at(settings.pruning.stop_word, '\n'))
      stop_words.push_back(normalise(word, letter_case_of(corpus.attributes())));
    pruned = renumbering_by_pruning(corpus, settings.pruning, {stop_words.begin(), stop_words.end()});
  } else {
    refuse_pruning(settings.pruning, "like");
  }
  if (settings.like.empty()) return std::move(*pruned);
  LikeFile like(settings.like);
  return renumbering_to(corpus, std::move(like.words), like.attributes, pruned);
}

Report filter(const FilterSettings& settings, Runtime& runtime) {
  CorpusSize size;
  runtime.ranks().on_root([&] {
    const std::vector<std::string> stop_lists = split_at(settings.pruning.stop_words, '\n');
    std::vector<Source> inputs(stop_lists.begin(), stop_lists.end());
    inputs.insert(inputs.end(), {settings.corpus, settings.like});
    const OutputFile output(settings.output, inputs);
    const CorpusFile corpus(settings.corpus);
    corpus.require_whole_counts();
    size = filter_corpus(corpus, new_vocabulary(corpus, settings), settings.min_tokens, output,
                         recorded_settings(settings));
  });
  return describe_corpus(settings.output.label, size);
}

struct SplitSettings {
  Source corpus;
  Sink output;
  Sink test;
  std::optional<Index> test_documents;

  void declare(SettingList& list) {
    list.argument("corpus", corpus, "From 'corpus import' or 'corpus generate'");
    list.output(output, "The documents to train on").required();
    list.output("test", test, "The documents that are held out").required();
    list.integer("test-documents", test_documents, {1}, "How many, chosen at random")
        .by_default("a tenth, at most 10,000");
  }
};

bool are_one_file(const Sink& a, const Sink& b) {
  const auto place = [](const Sink& sink) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(sink.label));
  };
  return !a.memory && !b.memory && place(a) == place(b);
}

Report split(const SplitSettings& settings, Runtime& runtime) {
  std::array<CorpusSize, 2> sizes;
  runtime.ranks().on_root([&] {
    if (are_one_file(settings.output, settings.test))
      throw input_error("{} and {} name the same file", key("output"), key("test"));
    const OutputFile train(settings.output, {settings.corpus});
    const OutputFile test({settings.test.label, settings.output.overwrite, settings.test.memory},
                          {settings.corpus});
    const CorpusFile corpus(settings.corpus);
    corpus.require_whole_counts();
    sizes = split_corpus(corpus, settings.test_documents, runtime.seed(), train, test);
  });
  Report report = describe_corpus(settings.output.label, sizes[0]);
  const Report test = describe_corpus(settings.test.label, sizes[1]);
  report.json["test"] = test.json;
  report.text += test.text;
  return report;
}

struct ExportSettings {
  Source corpus;
  Sink output;
  Format format = Format::automatic;

  void declare(SettingList& list) {
    list.argument("corpus", corpus, "From 'corpus import' or 'corpus generate'");
    list.output(output, "The counts: .ldac, .mm or .mtx, each also with .gz, or .npz").required();
    list.choice("format", format, {Format::automatic, Format::ldac, Format::mm, Format::npz},
                "LDA-C, Matrix Market or SciPy; auto goes by the name");
  }
};

/// Returns the files: the counts, their words, and any notes on the documents.
std::vector<std::string> export_corpus(const ExportSettings& settings) {
  const std::string& path = settings.output.label;
  const std::string stem = path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path;
  const Format format = settings.format == Format::automatic ? format_by_name(stem) : settings.format;
  const bool is_text = format == Format::ldac || format == Format::mm;
  if ((!is_text && (format != Format::npz || stem != path)) || stem.ends_with(".bz2") ||
      stem.ends_with(".xz") || stem.ends_with(".zst"))
    throw input_error(
        "cannot tell how to write {}\nEnd its name in .ldac, .mm or .mtx, with or without .gz, or in .npz.",
        path);
  const CorpusFile corpus(settings.corpus);
  corpus.require_whole_counts();
  DocumentNotes notes = corpus.all_notes();
  notes.columns[snippet_note].clear();  // the users' text stays in the corpus
  std::vector<std::string> files = {path, stem + ".vocab"};
  // Another corpus's notes must not stay beside these counts.
  if (!notes.empty() || std::filesystem::exists(stem + ".documents.csv"))
    files.push_back(stem + ".documents.csv");
  const std::vector<Source> inputs = {settings.corpus};
  std::deque<OutputFile> outputs;
  for (const std::string& file : files)
    outputs.emplace_back(file == path ? settings.output : Sink{file, settings.output.overwrite}, inputs);

  ByteSink words(outputs[1]);
  for (const std::string& word : corpus.vocabulary()) {
    if (word.find_first_of("\r\n") != std::string::npos)
      throw input_error("a word of {} holds a line break", corpus.name());
    words.write(word + '\n');
  }
  // The counts may prove damaged, and then older counts must keep their words.
  write_counts(corpus, format, outputs[0]);
  words.finish();
  if (outputs.size() > 2) write_notes(notes, corpus.documents(), outputs[2]);
  return files;
}

Report write_out(const ExportSettings& settings, Runtime& runtime) {
  std::vector<std::string> files;
  runtime.ranks().on_root([&] { files = export_corpus(settings); });
  return {{{"files", files}}, fmt::format("Wrote {}\n", fmt::join(files, ", "))};
}

}  // namespace

Report describe_corpus(const std::string& path, const CorpusSize& size) {
  return {{{"file", path},
           {"documents", size.documents},
           {"terms", size.terms},
           {"nonzeros", size.nonzeros},
           {"tokens", size.tokens},
           {"empty_documents", size.empty_documents}},
          fmt::format("{}: {} documents ({} empty), {} terms, {} non-zeros, {} tokens\n", path,
                      size.documents, size.empty_documents, size.terms, size.nonzeros, size.tokens)};
}

std::vector<Command> corpus_commands() {
  return {import_command(),
          make_command("corpus generate", "Draw a corpus from planted topics",
                       "-o corpus.h5 --documents 5000 --terms 2000 --topics 20", generate),
          make_command("corpus filter", "Prune a corpus's words or documents again",
                       "corpus.h5 -o smaller.h5 --max-terms 1000", filter),
          make_command("corpus split", "Hold documents out for testing",
                       "corpus.h5 -o train.h5 --test test.h5 --test-documents 500", split),
          make_command("corpus export", "Write a corpus as LDA-C, Matrix Market or SciPy",
                       "corpus.h5 -o counts.npz", write_out)};
}

}  // namespace infogeo::drivers
