#include <algorithm>
#include <numeric>

#include "engine/corpus/document_notes.hpp"
#include "engine/topics/detail/best_few.hpp"
#include "engine/topics/detail/inferrer.hpp"
#include "engine/topics/inference.hpp"
#include "engine/topics/report/content.hpp"

namespace infogeo::topics {
namespace {

struct DocumentOfTopic {
  Index topic;
  TopDocument document;
};

/// Each topic's best among this rank's documents.
std::vector<DocumentOfTopic> best_on_this_rank(const ModelFile& model, const CorpusFile& corpus,
                                               const InferenceSettings& fit, Runtime& runtime) {
  const Index count = model.topics();
  const std::vector<float> alpha = model.alpha();
  const double prior_tokens = std::accumulate(alpha.begin(), alpha.end(), 0.0);
  std::vector best(count, BestFew<TopDocument>(shown_documents));
  Inferrer inferrer = proportion_inferrer(model, fit, runtime);
  inferrer.for_each_share(corpus, [&](Range share) {
    const DocumentSet documents = corpus.read(share.first, share.last);
    const std::vector<float> theta = inferrer.proportions(documents);
    for (Index d = 0; d < documents.size(); ++d) {
      Index tokens = 0;
      for (const std::int32_t occurrences : documents[d].counts) tokens += occurrences;
      const double weight = static_cast<double>(tokens) * documents.unit;
      for (Index k = 0; k < count && tokens > 0; ++k) {
        // The prior alone gives a short document some of every topic; at least half a token must be its own.
        const double proportion = theta[d * count + k];
        if (proportion * (weight + prior_tokens) - alpha[k] >= 0.5)
          best[k].offer({proportion, share.first + d, corpus.tokens_in(tokens)});
      }
    }
  });
  std::vector<DocumentOfTopic> found;
  for (Index k = 0; k < count; ++k) {
    for (const TopDocument& document : best[k].items()) found.push_back({k, document});
  }
  return found;
}

/// The titles and then the ids, as far as the corpus has them.
std::vector<Dataset> open_names(const Hdf5File& corpus, Index documents) {
  std::vector<Dataset> columns;
  for (const Note note : {title_note, id_note}) {
    if (!corpus.has(DocumentNotes::dataset_of(note))) continue;
    columns.push_back(corpus.dataset(DocumentNotes::dataset_of(note)));
    columns.back().require_shape({documents});
  }
  return columns;
}

void fill_names(const std::vector<Dataset>& columns, std::map<Index, std::string>& names) {
  for (const Dataset& column : columns) {
    if (std::ranges::none_of(names, [](const auto& entry) { return entry.second.empty(); })) return;
    const std::vector<std::string> texts = column.read_strings();
    for (auto& [row, name] : names) {
      if (name.empty()) name = texts[row];
    }
  }
}

}  // namespace

TopDocuments find_top_documents(const ModelFile& model, const CorpusFile& corpus,
                                const InferenceSettings& fit, Runtime& runtime) {
  const std::vector<Dataset> name_columns =
      corpus.file() != nullptr ? open_names(*corpus.file(), corpus.documents()) : std::vector<Dataset>();
  const std::vector<DocumentOfTopic> mine = best_on_this_rank(model, corpus, fit, runtime);
  std::vector<DocumentOfTopic> found = runtime.ranks().gather(mine);

  TopDocuments top{std::vector<std::vector<TopDocument>>(model.topics()), {}};
  runtime.ranks().on_root([&] {
    // Ties go to the earlier row, whichever rank had it.
    std::ranges::sort(found, {}, [](const DocumentOfTopic& one) {
      return std::pair(-one.document.score, one.document.row);
    });
    for (const auto& [topic, document] : found) {
      if (std::ssize(top.of_topic[topic]) == shown_documents) continue;
      top.of_topic[topic].push_back(document);
      top.names.try_emplace(document.row);
    }
    fill_names(name_columns, top.names);
  });
  return top;
}

}  // namespace infogeo::topics
