// Distances, kernels and classes of documents.

#include <fmt/format.h>

#include <numbers>

#include "engine/geometry/detail/prediction_file.hpp"
#include "engine/geometry/text/document_search.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// The given array's, or else the corpus's own.
std::optional<Labels> document_labels(const std::string& array, const CorpusFile& corpus,
                                      const Ranks& ranks) {
  const std::string own = DocumentNotes::dataset_of(label_note);
  if (array.empty() && (corpus.file() == nullptr || !corpus.file()->has(own))) return std::nullopt;
  if (!array.empty()) require_same_on_all_ranks(ranks, array_path(array));
  std::optional<Labels> labels;
  ranks.on_each(
      [&] { labels = read_labels(array.empty() ? corpus.name() + ":" + own : array, corpus.documents()); });
  return labels;
}

/// Lafferty and Lebanon's (2005), to first order.
std::function<double(double)> diffusion_kernel(const DocumentDistanceSettings& settings, Index terms) {
  const double time = *settings.diffusion;
  const double logarithm =
      settings.prefactor ? -static_cast<double>(terms - 1) / 2 * std::log(4 * std::numbers::pi * time) : 0;
  if (std::abs(logarithm) > 600)
    throw InputError(
        fmt::format("with {} terms the prefactor is exp({:.0f}), which is out of range\nLeave out {}.", terms,
                    logarithm, key("prefactor")));
  return [=](double distance) { return std::exp(logarithm - distance * distance / (4 * time)); };
}

}  // namespace

void DocumentDistanceSettings::declare(SettingList& list) {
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

void DocumentClassifySettings::declare(SettingList& list) {
  list.argument("train", train, "A corpus");
  list.argument("test", test, "Documents to classify, with the same vocabulary");
  list.output(output, "Their labels, and the /distance of the nearest voter: .h5, .npy, .csv or .csv.gz")
      .by_default("none");
  list.text("labels", labels, "ARRAY", "The classes of 'train'").by_default("the corpus's own");
  list.text("test-labels", test_labels, "ARRAY", "Those of 'test', for the accuracy")
      .by_default("the corpus's own, if it has any");
  list.integer("k", neighbours, {1, 1 << 20}, "How many of the nearest documents vote");
  list.include(metric);
}

ArrayResult measure_documents(const DocumentDistanceSettings& settings, Runtime& runtime) {
  if (settings.diffusion && settings.metric.metric != "fisher-rao")
    throw InputError(fmt::format("{} needs {}", key("diffusion"), key("metric", "fisher-rao")));
  if (settings.prefactor && !settings.diffusion)
    throw InputError(fmt::format("{} needs {}", key("prefactor"), key("diffusion")));
  DocumentSearch search(settings.first, settings.second, settings.metric, runtime);
  search.require_candidates(settings.nearest.value_or(1));
  const auto kernel =
      settings.diffusion ? diffusion_kernel(settings, search.queries().terms()) : std::identity();
  const Index count = search.queries().documents();
  const Index width = settings.nearest.value_or(search.candidates().documents());
  std::vector<ResultPart> parts = {{"result", Element::float64, {width}}};
  if (settings.nearest) parts.push_back({"indices", Element::int64, {width}});
  const ResultLayout layout = search.layout(parts, provenance(settings, "metric distance", {}));
  ResultStream stream(runtime, settings.output, search.paths(), layout);

  stream.for_batches("measuring", count, search.batch(width), [&](Turn turn) {
    Neighbours<double> found = settings.nearest ? search.nearest_gaps(turn.now, width)
                                                : Neighbours<double>{search.all_gaps(turn.now)};
    const std::span<double> out = stream.stage<double>("result", turn.now.size() * width);
    for (std::size_t place = 0; place < out.size(); ++place)
      out[place] = kernel(search.distance_of(found.distances[place]));
    for (Index row = 0; row < turn.now.size(); ++row) {
      for (const BadItem& column : search.empty_candidates()) {
        if (!settings.nearest) out[row * width + column.item] = NAN;
      }
      if (!is_among(search.empty_queries(), turn.now.first + row)) continue;
      std::ranges::fill(out.subspan(row * width, width), NAN);
      if (settings.nearest) std::fill_n(&found.indices[row * width], width, -1);
    }
    if (settings.nearest)
      std::ranges::copy(found.indices,
                        stream.stage<std::int64_t>("indices", std::ssize(found.indices)).begin());
  });
  if (settings.metric.on_error == OnError::nan) stream.write_status("status", count, search.empty_queries());
  stream.finish();
  if (!search.empty_candidates().empty())
    runtime.warn(fmt::format("{} of the documents of {} are empty", search.empty_candidates().size(),
                             search.candidates().name()));
  return {count, std::ssize(search.empty_queries()), result_shape(layout)};
}

ClassifyResult classify_documents(const DocumentClassifySettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  DocumentSearch search(settings.test, settings.train, settings.metric, runtime);
  const Index kept = settings.neighbours;
  search.require_candidates(kept);
  const std::optional<Labels> labels = document_labels(settings.labels, search.candidates(), ranks);
  const std::optional<Labels> truth = document_labels(settings.test_labels, search.queries(), ranks);
  if (!labels)
    throw InputError(fmt::format("{} has no labels\nGive {}.", search.candidates().name(), key("labels")));
  if (!truth && settings.output.label.empty())
    throw InputError(fmt::format("{} is needed for the labels, or {} for the accuracy", key("output"),
                                 key("test-labels")));
  std::vector<std::string> paths = search.paths();
  for (const std::string& array : given({settings.labels, settings.test_labels}))
    paths.push_back(array_path(array));
  PredictionFile file(search.layout({}, provenance(settings, "metric classify", {})), *labels, "",
                      settings.output, paths, runtime);

  const Index count = search.queries().documents();
  const Range share = Range{0, count}.piece(ranks.rank(), ranks.size());
  Predictions mine;
  Progress progress(runtime, "classifying", "documents", count);
  ranks.on_each([&] {
    std::vector<std::int32_t> votes;
    for (Index first = share.first, batch = search.batch(kept); first < share.last; first += batch) {
      const Range now{first, std::min(first + batch, share.last)};
      const Neighbours<double> nearest = search.nearest_gaps(now, kept);
      for (Index i = 0; i < now.size(); ++i) {
        const bool is_empty = is_among(search.empty_queries(), first + i);
        mine.classes.push_back(
            is_empty ? -1
                     : count_votes(std::span(nearest.indices).subspan(i * kept, kept), labels->codes, votes));
        mine.distances.push_back(is_empty ? NAN : search.distance_of(nearest.distances[i * kept]));
      }
      throw_if_interrupted();
      progress.update(std::min(now.last * ranks.size(), count));
    }
  });
  const Predictions all{ranks.join(mine.classes), ranks.gather(mine.distances), search.empty_queries()};
  ClassifyResult result{{count, std::ssize(all.bad), file.shape()}, labels->names};
  if (truth) result.score = score_of(all, *labels, *truth, std::identity());
  require_related(truth, *labels);
  file.write(all, {}, result.score);
  return result;
}

}  // namespace infogeo::geometry
