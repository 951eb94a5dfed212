#include "drivers/commands/topics/report.hpp"

#include <cctype>

#include "drivers/commands/topics/commands.hpp"
#include "drivers/commands/topics/options.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/errors.hpp"
#include "engine/topics/report.hpp"

namespace infogeo::drivers {
namespace {

void require_page_name(const std::string& path) {
  std::string name = path;
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const char* ending : {".html", ".htm", ".html.gz"}) {
    if (name.ends_with(ending)) return;
  }
  throw input_error("the report is a web page, so its name must end in .html, unlike {}", path);
}

topics::ReportOptions page_options(const TopicReportSettings& settings) {
  return {settings.fit, settings.effects.settings(), settings.snippets};
}

}  // namespace

void TopicReportSettings::declare(SettingList& list) {
  list.argument("model", model, "From 'lda train', 'hdp train' or 'topics sweep'");
  list.argument("corpus", corpus, "Documents with the model's vocabulary, for top documents and coherence")
      .optional();
  list.output(output, "The page, .html").required();
  declare_content(list);
  list.include(fit);
}

void TopicReportSettings::declare_content(SettingList& list) {
  list.flag("snippets", snippets,
            "Quote the top documents in the report, from a corpus imported with --snippets");
  list.include(effects).help =
      "Show this column's effects in the report: one that the import kept, or 'label'";
}

void require_report_inputs(const TopicReportSettings& settings, const CorpusFile& corpus, Runtime& runtime) {
  topics::check_report_inputs({&corpus, 1}, page_options(settings), runtime);
}

Report write_topic_report(const TopicReportSettings& settings, Runtime& runtime) {
  const topics::ModelFile model = open_topic_model(settings.model, runtime);
  std::vector<CorpusFile> corpus;  // one or none
  if (!settings.corpus.empty()) corpus.push_back(open_corpus_for(model, settings.corpus, runtime));
  std::optional<OutputFile> output;
  runtime.ranks().on_root([&] {
    require_page_name(settings.output.label);
    output.emplace(settings.output, std::vector{settings.model, settings.corpus});
  });

  const topics::ReportPage page = topics::make_report(model, corpus, page_options(settings), runtime);
  const Index bytes = std::ssize(page.html);
  runtime.ranks().on_root([&] {
    output->require_space(bytes);
    ByteSink sink(*output);
    sink.write(page.html);
    sink.finish();
  });

  const Index documents = corpus.empty() ? 0 : corpus[0].documents();
  Report report{{{"file", settings.output.label},
                 {"topics", model.topics()},
                 {"topics_in_use", page.topics_in_use},
                 {"documents", documents},
                 {"coherence", page.coherence},
                 {"exclusivity", page.exclusivity},
                 {"bytes", bytes}},
                fmt::format("{}: a page of {:.1f} MB on {} topics", settings.output.label,
                            static_cast<double>(bytes) / 1e6, page.topics_in_use)};
  if (page.topics_in_use < model.topics())
    report.text += fmt::format(" ({} more are unused)", model.topics() - page.topics_in_use);
  report.text += settings.corpus.empty()
                     ? ".\nName a corpus after the model to add top documents and coherence.\n"
                     : fmt::format(" and {} documents. Mean coherence (NPMI): {}\n", documents,
                                   decimals_or_dash(page.coherence, 3));
  report.warnings = page.warnings;
  return report;
}

Command topics_report_command() {
  return make_command("topics report", "Write a web page for exploring a model",
                      "model.h5 corpus.h5 -o report.html", write_topic_report);
}

}  // namespace infogeo::drivers
