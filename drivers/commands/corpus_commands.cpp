#include <fmt/format.h>
#include <fmt/ranges.h>

#include "drivers/commands/command.hpp"
#include "drivers/commands/topics/options.hpp"
#include "engine/corpus/editing.hpp"
#include "engine/corpus/export.hpp"
#include "engine/corpus/import.hpp"
#include "engine/topics/generate.hpp"

namespace infogeo::drivers {
namespace {

Report import(const ImportSettings& settings, Runtime& runtime) {
  const ImportResult result = import_corpus(settings, runtime);
  if (!result.complete) {
    return {{{"complete", false}, {"documents", result.size.documents}},
            fmt::format(
                "Stopped early after {} documents, with the checkpoint {}.partial; add --resume to go on.\n",
                result.size.documents, settings.output.label),
            stopped_early};
  }
  Report report = describe_corpus(settings.output.label, result.size);
  report.json["complete"] = true;
  report.json["skipped_pages"] = result.skipped_pages;
  report.json["input_format"] = result.format;
  report.json["dropped_terms"] = result.dropped_terms;
  report.json["dropped_tokens"] = result.dropped_tokens;
  report.json["reading_ranks"] = result.reading_ranks;
  report.text += fmt::format("Read as {}", result.format);
  if (runtime.ranks().size() > 1)
    report.text += fmt::format(" by {} of the {} ranks", result.reading_ranks, runtime.ranks().size());
  if (result.dropped_terms > 0) {
    report.text +=
        fmt::format("; left out {} terms with {} tokens", result.dropped_terms, result.dropped_tokens);
  }
  if (result.skipped_pages > 0)
    report.text += fmt::format("; skipped {} redirects and other pages", result.skipped_pages);
  report.text += ".\n";
  if (result.size.tokens == 0) runtime.warn("every document is empty");
  return report;
}

Report filter(const FilterSettings& settings, Runtime& runtime) {
  CorpusSize size;
  runtime.ranks().on_root([&] { size = filter_corpus(settings); });
  return describe_corpus(settings.output.label, size);
}

Report split(const SplitSettings& settings, Runtime& runtime) {
  std::array<CorpusSize, 2> sizes;
  runtime.ranks().on_root([&] { sizes = split_corpus(settings, runtime.seed()); });
  Report report = describe_corpus(settings.output.label, sizes[0]);
  const Report test = describe_corpus(settings.test, sizes[1]);
  report.json["test"] = test.json;
  report.text += test.text;
  return report;
}

Report write_out(const ExportSettings& settings, Runtime& runtime) {
  std::vector<std::string> files;
  runtime.ranks().on_root([&] { files = export_corpus(settings); });
  return {{{"files", files}}, fmt::format("Wrote {}\n", fmt::join(files, ", "))};
}

Report generate(const topics::GenerateSettings& settings, Runtime& runtime) {
  CorpusSize size;
  runtime.ranks().on_root([&] { size = topics::generate_corpus(settings, runtime); });
  return describe_corpus(settings.output.label, size);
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
  return {make_command("corpus import", "Turn text or word counts into a corpus",
                       "/usr/share/dictd/foldoc.index -o foldoc.h5", import),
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
