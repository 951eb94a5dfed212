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
  list.integer("length", length, {0, longest_planted_document}, "Tokens in each document, or their mean");
  list.real("length-spread", length_spread, {0, 3},
            "Standard deviation of the logarithm of a document's length, from 0 to 3");
  list.integer("topics", topics, {1, max_topics}, "Number of planted topics");
  list.real("zipf", zipf, {0, 10}, "A topic's word of rank r has a probability proportional to r^-zipf");
}

CorpusSize generate_corpus(const GenerateSettings& settings, const Runtime& runtime) {
  const OutputFile output(settings.output, {});
  const PlantedCorpus planted(settings, runtime.seed(), runtime.threads());
  const DocumentSet sample =
      planted.read(0, settings.length_spread > 0 ? std::min<Index>(settings.documents, 100) : 1);
  output.require_space(8 * settings.documents * (std::ssize(sample.counts) / sample.size() + 1));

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
