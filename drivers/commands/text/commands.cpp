// Lebanon's learned metric on documents.

#include "drivers/commands/embedding/commands.hpp"
#include "drivers/commands/array_report.hpp"
#include "drivers/commands/geometry/options.hpp"
#include "engine/data/formula.hpp"
#include "engine/geometry/predictions.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/text_metric/document_search.hpp"
#include "engine/text_metric/fit.hpp"

namespace infogeo::drivers {
namespace {

/// Collective.
std::unique_ptr<CorpusFile> open_shared_corpus(const Source& source, const Ranks& ranks) {
  require_same_on_all_ranks(ranks, source);
  std::unique_ptr<CorpusFile> corpus;
  ranks.on_each([&] { corpus = std::make_unique<CorpusFile>(source); });
  return corpus;
}

struct MetricFitSettings {
  Source corpus;
  text_metric::FitOptions fit;
  Sink output;
  geometry::CacheSettings cache;

  void declare(SettingList& list) {
    list.argument("corpus", corpus, "From 'corpus import'");
    list.output(output, "Each term's weight lambda: .h5, .npy, .csv or .csv.gz").required();
    list.real("penalty", fit.penalty, {1e-3, 1e12},
              "The precision of a normal prior on each log lambda; without one, lambda runs to a vertex");
    list.real("tolerance", fit.tolerance, {1e-10, 1},
              "Stop when no log lambda has further than about this to go");
    list.integer("iterations", fit.iterations, {1, 1'000'000}, "The most steps");
    list.include(cache);
  }
};

Report learn_metric(const MetricFitSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const auto corpus = open_shared_corpus(settings.corpus, ranks);
  const Index terms = corpus->terms();
  if (terms < 2) throw input_error("{} has {} terms, and a metric needs 2 or more", corpus->name(), terms);
  ResultLayout layout{{terms}, {{"result"}}, "item", {}, provenance(settings, "metric fit", {})};
  ranks.on_root([&] { layout.ids = corpus->vocabulary(); });
  ResultStream stream(runtime, settings.output, {settings.corpus}, layout);

  const text_metric::FittedMetric result =
      text_metric::fit_metric(*corpus, settings.fit, settings.cache.mebibytes, runtime);
  write_as(Element::float64, stream, "result", result.lambda);
  stream.finish({{"converged", result.converged}, {"log_likelihood_gain", result.log_likelihood_gain}});

  Report report = describe_array({corpus->documents(), 0, {terms}}, settings.output, runtime);
  report.json.update({{"documents", result.documents},
                      {"iterations", result.iterations},
                      {"converged", result.converged},
                      {"log_likelihood_gain", result.log_likelihood_gain},
                      {"log_normaliser", result.log_normaliser}});
  report.text += fmt::format(
      "After {} steps, the mean log-likelihood is {:.6g} nats above that of Fisher's own metric.\n",
      result.iterations, result.log_likelihood_gain);
  if (!result.converged)
    report.warnings.emplace_back(fmt::format("the fit did not converge; try more {}, or a larger {} or {}",
                                             key("iterations"), key("penalty"), key("tolerance")));
  return report;
}

struct ComparisonSettings {
  text_metric::DocumentMetric documents;
  geometry::CacheSettings cache;

  void declare(SettingList& list) {
    list.choice("metric", documents.metric,
                "tfidf-cosine takes its idf from the second corpus, as scikit-learn's does");
    list.input("weights", documents.weights, "ARRAY", "Each term's lambda, from 'metric fit'")
        .by_default("equal");
    list.flag("inverse", documents.inverse, "Use 1 / lambda, which like idf favours rare words");
    list.choice("on-error", documents.on_error,
                "At an empty document: stop and name it, or do the rest and write /status");
    list.include(cache);
  }
};

/// Two corpora, and the search of the second for the documents of the first.
struct CorpusPair {
  /// Collective.
  CorpusPair(const Source& first, const Source& second, const ComparisonSettings& settings, Runtime& runtime)
      : queries(open_shared_corpus(first, runtime.ranks())),
        candidates(open_shared_corpus(second, runtime.ranks())),
        search(*queries, *candidates, settings.documents, settings.cache.mebibytes, runtime),
        inputs{first, second, settings.documents.weights},
        skips_empty(settings.documents.on_error == OnError::nan) {}

  /// An item for each query, and /status if empty documents are skipped. Collective.
  ResultLayout layout(std::vector<ResultPart> parts, Attributes attributes, const Ranks& ranks) const {
    if (skips_empty) parts.push_back({"status", Element::int32});
    ResultLayout all{{queries->documents()}, std::move(parts), "document", {}, std::move(attributes)};
    ranks.on_root([&] { all.ids = queries->notes().columns[id_note]; });
    return all;
  }

  std::unique_ptr<CorpusFile> queries;
  std::unique_ptr<CorpusFile> candidates;
  text_metric::DocumentSearch search;
  std::vector<Source> inputs;
  bool skips_empty;
};

struct DocumentDistanceSettings {
  Source first;
  Source second;
  std::optional<Index> nearest;
  std::optional<double> diffusion;
  bool prefactor = false;
  ComparisonSettings metric;
  Sink output;

  void declare(SettingList& list) {
    list.argument("first", first, "A corpus");
    list.argument("second", second, "One with the same vocabulary");
    list.output(output, "A row for each document of the first: .h5, .npy, .csv or .csv.gz").required();
    list.integer("nearest", nearest, {1, 1 << 20}, "Only to this many of the second, with their /indices")
        .by_default("to all");
    list.real("diffusion", diffusion, {1e-300},
              "Give the diffusion kernel at this time, exp(-distance^2 / (4 time))")
        .by_default("distances");
    list.flag("prefactor", prefactor, "Multiply the kernel by (4 pi time)^(-(terms - 1) / 2)");
    list.include(metric);
  }
};

Report measure_documents(const DocumentDistanceSettings& settings, Runtime& runtime) {
  if (settings.diffusion && settings.metric.documents.metric != text_metric::Metric::fisher_rao)
    throw input_error("{} needs {}", key("diffusion"), key("metric", "fisher-rao"));
  if (settings.prefactor && !settings.diffusion)
    throw input_error("{} needs {}", key("prefactor"), key("diffusion"));
  CorpusPair corpora(settings.first, settings.second, settings.metric, runtime);
  text_metric::DocumentSearch& search = corpora.search;
  search.require_candidates(settings.nearest.value_or(1));
  text_metric::DistanceKernel kernel = std::identity();
  if (settings.diffusion)
    kernel = text_metric::diffusion_kernel(*settings.diffusion, settings.prefactor, corpora.queries->terms());
  const Index count = corpora.queries->documents();
  const Index width = settings.nearest.value_or(corpora.candidates->documents());
  std::vector<ResultPart> parts = {{"result", Element::float64, {width}}};
  if (settings.nearest) parts.push_back({"indices", Element::int64, {width}});
  const ResultLayout layout =
      corpora.layout(parts, provenance(settings, "metric distance", {}), runtime.ranks());
  ResultStream stream(runtime, settings.output, corpora.inputs, layout);

  stream.for_batches("measuring", count, search.batch(width), [&](BatchRanges turn) {
    const std::vector<std::int64_t> indices = search.measure(
        turn.now, settings.nearest, kernel, stream.stage<double>("result", turn.now.size() * width));
    if (settings.nearest)
      std::ranges::copy(indices, stream.stage<std::int64_t>("indices", std::ssize(indices)).begin());
  });
  if (corpora.skips_empty) stream.write_status("status", count, search.empty_queries());
  stream.finish();
  if (!search.empty_candidates().empty())
    runtime.warn(fmt::format("{} of the documents of {} are empty", search.empty_candidates().size(),
                             corpora.candidates->name()));
  return describe_array({count, std::ssize(search.empty_queries()), result_shape(layout)}, settings.output,
                        runtime);
}

struct DocumentClassifySettings {
  Source train;
  Source test;
  Source labels;
  Source test_labels;
  Index neighbours = 1;
  ComparisonSettings metric;
  Sink output;

  void declare(SettingList& list) {
    list.argument("train", train, "A corpus");
    list.argument("test", test, "Documents to classify, with the same vocabulary");
    list.output(output, "Their labels, and the /distance of the nearest voter: .h5, .npy, .csv or .csv.gz")
        .by_default("none");
    list.input("labels", labels, "ARRAY", "The classes of 'train'").by_default("the corpus's own");
    list.input("test-labels", test_labels, "ARRAY", "Those of 'test', for the accuracy")
        .by_default("the corpus's own, if it has any");
    list.integer("k", neighbours, {1, 1 << 20}, "How many of the nearest documents vote");
    list.include(metric);
  }
};

/// Reads the labels in the array, or if none is given, the corpus's own. Collective.
std::optional<Labels> document_labels(const Source& array, const CorpusFile& corpus, const Ranks& ranks) {
  const std::string own = DocumentNotes::dataset_of(label_note);
  if (array.empty() && (corpus.file() == nullptr || !corpus.file()->has(own))) return std::nullopt;
  if (!array.empty()) require_same_on_all_ranks(ranks, array_file(array));
  std::optional<Labels> labels;
  ranks.on_each(
      [&] { labels = read_labels(array.empty() ? corpus.source().member(own) : array, corpus.documents()); });
  return labels;
}

Report classify_documents(const DocumentClassifySettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  CorpusPair corpora(settings.test, settings.train, settings.metric, runtime);
  corpora.search.require_candidates(settings.neighbours);
  const std::optional<Labels> labels = document_labels(settings.labels, *corpora.candidates, ranks);
  const std::optional<Labels> truth = document_labels(settings.test_labels, *corpora.queries, ranks);
  if (!labels) throw input_error("{} has no labels\nGive {}.", corpora.candidates->name(), key("labels"));
  if (!truth && settings.output.label.empty())
    throw input_error("{} is needed for the labels, or {} for the accuracy", key("output"),
                      key("test-labels"));
  corpora.inputs.insert(corpora.inputs.end(), {settings.labels, settings.test_labels});
  geometry::PredictionFile file(corpora.layout({}, provenance(settings, "metric classify", {}), ranks),
                                *labels, "", settings.output, corpora.inputs, runtime);

  auto [classes, distances] = corpora.search.classify(labels->codes, settings.neighbours);
  const geometry::Predictions all{std::move(classes), std::move(distances), corpora.search.empty_queries()};
  geometry::ClassifyResult result{{corpora.queries->documents(), std::ssize(all.bad), file.shape()},
                                  labels->names};
  if (truth) result.score = geometry::score_of(all, *labels, *truth, std::identity());
  geometry::require_related(truth, *labels);
  file.write(all, {}, result.score);
  return describe_predictions(result, settings.output, runtime);
}

}  // namespace

std::vector<Command> neighbourhood_commands() {
  std::vector<Command> commands = {
      make_command("metric fit", "Learn Lebanon's metric on documents from a corpus",
                   "corpus.h5 -o lambda.h5", learn_metric),
      make_command("metric distance", "Distances or the diffusion kernel between documents",
                   "corpus.h5 corpus.h5 --weights lambda.h5 --nearest 3 -o similar.csv", measure_documents),
      make_command("metric classify", "Classify documents by their k nearest",
                   "labelled.h5 labelled.h5 --k 1 -o classes.csv", classify_documents),
  };
  std::ranges::move(embedding_commands(), std::back_inserter(commands));
  return commands;
}

}  // namespace infogeo::drivers
