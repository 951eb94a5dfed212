#include "engine/topics/generate.hpp"

#include "engine/corpus/corpus_writer.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/topics/detail/planted_corpus.hpp"
#include "kernels/topics.hpp"

namespace infogeo::topics {

void GenerateSettings::declare(SettingList& list) {
  list.output(output, "The corpus to write").required();
  list.integer("documents", documents, {1, 10'000'000'000}, "Number of documents");
  list.integer("terms", terms, {1, max_terms}, "Size of the vocabulary");
  list.integer("length", length, {0, 100'000'000}, "Tokens in each document");
  list.integer("topics", topics, {1, max_topics}, "Number of planted topics");
  list.real("zipf", zipf, {0, 10}, "A topic's word of rank r has a probability proportional to r^-zipf");
}

CorpusSize generate_corpus(const GenerateSettings& settings, const Runtime& runtime) {
  const OutputFile output(settings.output, {});
  const PlantedCorpus planted(settings, runtime.seed(), runtime.threads());
  output.require_space(8 * settings.documents * (planted.read(0, 1)[0].size() + 1));

  CorpusWriter writer(output);
  Progress progress(runtime, "generating", "documents", settings.documents);
  const Index piece = ceil_div(Index{1} << 20, settings.length + 16);
  for (Index first = 0; first < settings.documents; first += piece) {
    const DocumentSet drawn = planted.read(first, std::min(first + piece, settings.documents));
    for (Index d = 0; d < drawn.size(); ++d) writer.add(drawn[d]);
    progress.update(first + drawn.size());
  }
  planted.write_topics(writer.file());
  return writer.finish(planted.vocabulary(), planted.attributes());
}

}  // namespace infogeo::topics
