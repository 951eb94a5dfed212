#include "engine/topics/report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "engine/io/byte_sink.hpp"
#include "engine/topics/detail/coherence.hpp"
#include "engine/topics/detail/inputs.hpp"
#include "engine/topics/report/content.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

void require_page_name(const std::string& path) {
  std::string name = path;
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const char* ending : {".html", ".htm", ".html.gz"}) {
    if (name.ends_with(ending)) return;
  }
  throw InputError(fmt::format("the report is a web page, so its name must end in .html, unlike {}", path));
}

}  // namespace

void ReportSettings::declare(SettingList& list) {
  list.argument("model", model, "From 'lda train' or 'hdp train'");
  list.argument("corpus", corpus, "Documents with the model's vocabulary, for top documents and coherence")
      .optional();
  list.output(output, "The page, .html").required();
  list.include(fit);
}

ReportResult write_report(const ReportSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const ModelFile model = open_model(settings.model, runtime);
  std::vector<CorpusFile> corpus;  // one or none
  if (!settings.corpus.empty()) corpus.push_back(open_corpus(settings.corpus, model, runtime));
  std::optional<OutputFile> output;
  ranks.on_root([&] {
    require_page_name(settings.output.label);
    output.emplace(settings.output, std::vector{settings.model, settings.corpus});
  });

  runtime.device();  // opened by all ranks together
  std::optional<UsedTopics> used;
  PageContent content;
  ranks.on_root([&] {
    content.training = read_training_curve(model);
    content.validation = read_validation_curve(model);
    used.emplace(model);
    content.words = choose_page_words(*used, runtime.threads());
    content.layout = lay_out_topics(*used, content.words, runtime.threads());
  });

  ReportResult result{model.topics(), used ? used->size() : 0, 0, NAN};
  if (!corpus.empty()) {
    content.corpus = corpus[0].name();
    content.documents = result.documents = corpus[0].documents();
    content.coherence = topic_coherence(content.words.most_probable, std::min(coherence_words, model.terms()),
                                        corpus, runtime);
    result.coherence = std::accumulate(content.coherence.begin(), content.coherence.end(), 0.0) /
                       static_cast<double>(content.coherence.size());
    content.top_documents = find_top_documents(model, corpus[0], settings.fit, runtime);
  }

  ranks.on_root([&] {
    const std::string page = render_page(model, *used, content);
    result.bytes = std::ssize(page);
    output->require_space(result.bytes);
    ByteSink sink(*output);
    sink.write(page);
    sink.finish();
  });
  return result;
}

}  // namespace infogeo::topics
