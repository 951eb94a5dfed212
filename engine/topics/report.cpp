#include "engine/topics/report.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/corpus/document_notes.hpp"
#include "engine/io/errors.hpp"
#include "engine/topics/detail/training_record.hpp"
#include "engine/topics/detail/used_topics.hpp"
#include "engine/topics/inference.hpp"
#include "engine/topics/report/content.hpp"

namespace infogeo::topics {
namespace {

std::vector<bool> mark_frequent_words(const UsedTopics& topics) {
  std::vector<bool> marks(topics.terms(), topics.terms() <= most_searchable_words);
  if (topics.terms() <= most_searchable_words) return marks;
  std::vector<std::pair<double, Index>> order;  // minus the probability, word: the most frequent sorts first
  for (const Range words : topics.blocks()) {
    for (const double marginal : topics.marginals(topics.probabilities(words)))
      order.emplace_back(-marginal, std::ssize(order));
  }
  std::ranges::sort(order);
  for (Index i = 0; i < std::min(most_searchable_words, std::ssize(order)); ++i)
    marks[order[i].second] = true;
  return marks;
}

std::vector<PageWord> describe_words(const UsedTopics& topics, const std::vector<bool>& wanted) {
  constexpr Index most_topics = 6;
  constexpr double least_share = 0.01;
  std::vector<PageWord> described;
  for (const Range words : topics.blocks()) {
    const std::vector<double> rows = topics.probabilities(words);
    const std::vector<double> marginals = topics.marginals(rows);
    for (Index v = 0; v < words.size(); ++v) {
      if (!wanted[words.first + v]) continue;
      BestFew<TopicOfWord> best(most_topics);
      for (Index t = 0; t < topics.size(); ++t)
        best.offer({topics.weights()[t] * rows[v * topics.size() + t] / marginals[v], t});
      PageWord word{static_cast<std::int32_t>(words.first + v), marginals[v], best.items()};
      while (word.topics.size() > 1 && word.topics.back().score < least_share) word.topics.pop_back();
      described.push_back(std::move(word));
    }
  }
  return described;
}

PageWords choose_page_words(const UsedTopics& topics, int threads) {
  std::vector<double> weights;
  for (Index step = 0; step <= slider_steps; ++step)
    weights.push_back(static_cast<double>(step) / slider_steps);

  PageWords chosen;
  std::vector<bool> wanted = mark_frequent_words(topics);
  for (const auto& rankings : most_relevant_words(topics, shown_words, weights, threads)) {
    std::map<std::int32_t, double>& shown = chosen.of_topic.emplace_back();
    for (const BestFew<RankedWord>& ranking : rankings) {
      for (const RankedWord& ranked : ranking.items()) {
        shown[ranked.word] = ranked.probability;
        wanted[ranked.word] = true;
      }
    }
    for (Index i = 0; i < std::min(coherence_words, topics.terms()); ++i)
      chosen.most_probable.push_back(rankings.back().items()[i].word);
  }
  chosen.searchable = describe_words(topics, wanted);
  return chosen;
}

/// Each topic's mean, over its words, of p(word | topic) divided by the sum of that over all topics (Bischof
/// and Airoldi, 2012). `words` is [topics, top].
std::vector<double> topic_exclusivity(const UsedTopics& topics, const std::vector<std::int32_t>& words,
                                      Index top) {
  const Index count = topics.size();
  std::vector<double> means(count);
  for (const Range block : topics.blocks()) {
    const std::vector<double> rows = topics.probabilities(block);
    std::vector<double> sums(block.size());
    for (Index v = 0; v < block.size(); ++v)
      sums[v] = std::accumulate(rows.begin() + v * count, rows.begin() + (v + 1) * count, 0.0);
    for (Index i = 0; i < std::ssize(words); ++i) {
      const Index v = words[i] - block.first;
      if (v >= 0 && v < block.size())
        means[i / top] += rows[v * count + i / top] / sums[v] / static_cast<double>(top);
    }
  }
  return means;
}

double mean_over_topics(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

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

/// For each topic, the documents in which its proportion is highest. Collective; the result is the root's.
TopDocuments find_top_documents(const ModelFile& model, const CorpusFile& corpus,
                                const ReportOptions& options, Runtime& runtime) {
  const std::vector<Dataset> name_columns =
      corpus.file() != nullptr ? open_names(*corpus.file(), corpus.documents()) : std::vector<Dataset>();
  const std::vector<DocumentOfTopic> mine = best_on_this_rank(model, corpus, options.fit, runtime);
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
    if (!options.snippets) return;
    const std::vector<std::string> snippets = corpus.snippets();
    for (const auto& [row, name] : top.names) top.snippets[row] = snippets[row];
  });
  return top;
}

/// The table's first column is the step, and its last the score.
Curve read_curve(const Hdf5File& file, const std::string& path, Index columns) {
  Curve curve;
  if (!file.has(path)) return curve;
  const Dataset table = file.dataset(path);
  table.require_shape({-1, columns});
  const Index rows = table.shape()[0];
  curve.rows_per_point = std::max<Index>(ceil_div(rows, most_curve_points), 1);
  for (Index first = 0; first < rows; first += curve.rows_per_point) {
    const Index count = std::min(curve.rows_per_point, rows - first);
    std::vector<double> values(count * columns);
    table.read({first, 0}, {count, columns}, values.data());
    double steps = 0;
    double scores = 0;
    double scored = 0;
    for (Index row = 0; row < count; ++row) {
      const double score = values[(row + 1) * columns - 1];
      if (!std::isfinite(score) || score == 0) continue;  // a batch of empty documents has no score
      steps += values[row * columns];
      scores += score;
      ++scored;
    }
    if (scored > 0) curve.points.push_back({steps / scored, scores / scored});
  }
  return curve;
}

}  // namespace

void check_report_inputs(std::span<const CorpusFile> corpus, const ReportOptions& options, Runtime& runtime) {
  const bool has_effects = !options.effects.by.empty();
  if (corpus.empty() && (has_effects || options.snippets))
    throw input_error("{} needs the documents: name a corpus after the model",
                      key(has_effects ? "by" : "snippets"));
  if (options.snippets) {
    runtime.ranks().on_root([&] {
      if (corpus[0].snippets().empty())
        throw input_error("{} holds no snippets. Import its texts again with {}", corpus[0].name(),
                          key("snippets"));
    });
  }
  if (has_effects) check_effect_columns(corpus[0], options.effects, runtime);
}

ReportPage make_report(const ModelFile& model, std::span<const CorpusFile> corpus,
                       const ReportOptions& options, Runtime& runtime) {
  check_report_inputs(corpus, options, runtime);
  const Index top = std::min(coherence_words, model.terms());
  runtime.device();  // opened by all ranks together
  std::optional<UsedTopics> used;
  PageContent content;
  ReportPage page;
  runtime.ranks().on_root([&] {
    content.training = read_curve(model.file(), "/trace", Trace::columns);
    content.validation = read_curve(model.file(), "/validation", 3);
    content.sweep = SweepRecord::read(model.file());
    page.topics_in_use = used.emplace(model).size();
    content.words = choose_page_words(*used, runtime.threads());
    content.layout = lay_out_topics(*used, content.words, runtime.threads());
    content.exclusivity = topic_exclusivity(*used, content.words.most_probable, top);
    page.exclusivity = mean_over_topics(content.exclusivity);
  });
  if (!corpus.empty()) {
    content.corpus = corpus[0].name();
    content.documents = corpus[0].documents();
    content.coherence = topic_coherence(content.words.most_probable, top, corpus, runtime);
    page.coherence = mean_over_topics(content.coherence);
    content.top_documents = find_top_documents(model, corpus[0], options, runtime);
    if (!options.effects.by.empty())
      content.effects = estimate_effects(model, corpus[0], options.effects, runtime);
    page.warnings = content.effects.warnings;
  }
  runtime.ranks().on_root([&] { page.html = render_page(model, *used, content); });
  return page;
}

}  // namespace infogeo::topics
