#include <fmt/format.h>

#include "engine/geometry/detail/pole.hpp"
#include "engine/geometry/detail/prediction_file.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/search/commands.hpp"
#include "engine/geometry/search/projector.hpp"
#include "engine/geometry/search/shard.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::geometry {
namespace {

/// Ranks share out the queries to find their buckets, and then each measures its own points in all of them.
/// So the result does not depend on how many ranks there are. Calls are collective.
template <class Real>
class IndexSearch {
 public:
  IndexSearch(const IndexReader& index, const Items& points, Manifold<Real>& manifold, Index kept,
              Index wanted, Runtime& runtime)
      : manifold_(manifold), runtime_(runtime), ranks_(runtime.ranks()), kept_(kept) {
    ranks_.on_each([&] {
      hashes_ = index.hashes(manifold.sizes().chart);
      const std::vector<double> pole = index.pole(points.array().item_shape());
      if (!pole_.emplace(std::vector<Real>(pole.begin(), pole.end()), manifold, runtime.device()).is_fine())
        index.damaged("pole");
      projector_.emplace(hashes_, runtime.device());
      forest_ = index.forest(hashes_);
      shard_.emplace(index, hashes_.tables, points, manifold, runtime);
    });
    wanted_ = std::min(std::max(wanted, kept * hashes_.tables), index.indexed());  // k are sure to differ
  }

  Index candidates() const { return wanted_; }
  Index distances_measured() const { return ranks_.sum(shard_->distances_measured()); }

  /// Each query's nearest, on the root.
  std::vector<Found<Real>> find(const Items& items, bool is_exact) {
    Points<Real> queries(items, manifold_, runtime_);
    const Index pairs = runtime_.device().is_host() ? 1 << 20 : 1 << 23;
    const Index most = (Index{1} << 24) / manifold_.sizes().prepared;
    const Index batch = std::max<Index>(
        std::min({is_exact ? 4096 : pairs * ranks_.size() / wanted_, most, pairs / kept_}), 1);
    Progress progress(runtime_, is_exact ? "searching exactly" : "searching", "queries", items.size());
    std::vector<Found<Real>> all;
    for (Index first = 0; first < items.size(); first += batch) {
      PointBatch<Real> now;
      std::vector<Found<Real>> mine;
      ranks_.on_each([&] {
        now = queries.load(Turn::at(first, batch, batch, items.size()));
        if (is_exact) mine = shard_->rank_exactly(now, kept_);
      });
      if (!is_exact) mine = find_by_hashes(now, items);
      merge(ranks_.gather(mine), now, all);
      progress.update(now.range.last);
    }
    return all;
  }

 private:
  std::vector<Found<Real>> find_by_hashes(const PointBatch<Real>& queries, const Items& items) {
    std::vector<Bucket> buckets;
    std::vector<Index> counts;
    ranks_.on_each([&] {
      for (const std::vector<Bucket>& list :
           probe(queries.part(queries.range.piece(ranks_.rank(), ranks_.size())), items)) {
        buckets.insert(buckets.end(), list.begin(), list.end());
        counts.push_back(std::ssize(list));
      }
    });
    buckets = ranks_.join(buckets);
    std::vector<std::span<const Bucket>> lists;
    for (const Bucket* next = buckets.data(); const Index count : ranks_.join(counts))
      lists.emplace_back(std::exchange(next, next + count), count);
    std::vector<Found<Real>> nearest;
    ranks_.on_each([&] { nearest = shard_->rank(queries, lists, kept_); });
    return nearest;
  }

  std::vector<std::vector<Bucket>> probe(const PointBatch<Real>& queries, const Items& items) {
    const Index count = queries.range.size();
    std::vector<std::vector<Bucket>> lists(count);
    if (count == 0) return lists;
    const std::vector<Real> exact =
        projector_->project(pole_->logarithms(queries, items), count, {0, hashes_.tables});
    std::vector<float> projections;
    for (const Real x : exact) projections.push_back(static_cast<float>(std::clamp<double>(x, -1e18, 1e18)));
    const Index width = hashes_.tables * hashes_.per_table();
    parallel_for(runtime_.threads(), count, 1, [&](Index first, Index last, int /*thread*/) {
      for (Index i = first; i < last; ++i) {
        if (queries.statuses[i] == Status::fine)
          forest_->probe(std::span(projections).subspan(i * width, width), wanted_, lists[i]);
      }
    });
    return lists;
  }

  void merge(const std::vector<Found<Real>>& from_ranks, const PointBatch<Real>& queries,
             std::vector<Found<Real>>& all) const {
    const Index count = queries.range.size();
    for (Index query = 0; ranks_.is_root() && query < count; ++query) {
      std::vector<Found<Real>> best;
      for (Index rank = 0; rank < ranks_.size(); ++rank) {
        const auto own = from_ranks.begin() + (rank * count + query) * kept_;
        best.insert(best.end(), own, own + kept_);
      }
      std::ranges::sort(best);
      if (queries.statuses[query] != Status::fine) best.assign(kept_, {NAN, -1});
      all.insert(all.end(), best.begin(), best.begin() + kept_);
    }
  }

  Manifold<Real>& manifold_;
  Runtime& runtime_;
  const Ranks& ranks_;
  Index kept_;
  Index wanted_ = 0;
  HashFunctions hashes_;
  std::optional<Pole<Real>> pole_;
  std::optional<Projector<Real>> projector_;
  std::optional<Forest> forest_;
  std::optional<Shard<Real>> shard_;
};

std::vector<Index> sample_of_queries(Index queries, const std::vector<BadItem>& bad, Index wanted,
                                     Index seed) {
  std::vector<Index> sample;
  for (Index query = 0; wanted > 0 && query < queries; ++query) {
    if (!is_among(bad, query)) sample.push_back(query);
  }
  shuffle(sample, Random(seed, RandomUse::recall_sample, 0));
  sample.resize(std::min(wanted, std::ssize(sample)));
  std::ranges::sort(sample);
  return sample;
}

/// A point that ties with the last of the true neighbours is as good as that.
template <class Real>
Index count_recalled(std::span<const Found<Real>> found, std::span<const Found<Real>> exact) {
  const Real reach = exact.back().distance * (1 + 64 * std::numeric_limits<Real>::epsilon());
  return std::ranges::count_if(found, [&](const Found<Real>& one) {
    return one.distance <= reach || std::ranges::count(exact, one.point, &Found<Real>::point) > 0;
  });
}

template <class Real>
NeighbourResult search_as(const NeighbourSettings& settings, const IndexReader& index, const Items& points,
                          const Items& queries, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Index kept = settings.neighbours;
  std::optional<Labels> labels;
  ranks.on_each([&] {
    require_same_columns(settings.index, index.names("/columns"), true, queries);
    const RowNames rows{settings.index, index.names("/item_ids")};
    if (!settings.labels.empty()) labels = read_labels(settings.labels, points.size(), {.items = &rows});
  });
  if (labels) require_same_on_all_ranks(ranks, array_path(settings.labels));
  const std::optional<Labels> truth = labels_of(queries, settings.test_labels, ranks);
  if (labels) require_related(truth, *labels);
  std::vector<ResultPart> parts = {{"result", element_of<Real>(), {kept}},
                                   {"indices", Element::int64, {kept}}};
  if (labels) parts.push_back(label_part("labels", *labels));
  const ResultLayout layout =
      layout_for(queries, parts, settings.arrays, provenance(settings, "search", {points, queries}));
  ResultStream stream(runtime, settings.output,
                      given({settings.index, settings.queries, settings.labels, settings.test_labels}),
                      layout);

  const auto manifold = open_manifold<Real>(index.manifold(), points.array(), runtime);
  Predictions predictions{.bad = Points<Real>(queries, *manifold, runtime).check(settings.arrays)};
  const auto usual = static_cast<Index>(8 * std::sqrt(index.indexed()) + 64.0 * static_cast<double>(kept));
  IndexSearch<Real> search(index, points, *manifold, kept, settings.candidates.value_or(usual), runtime);
  const Stopwatch clock;
  const std::vector<Found<Real>> found = search.find(queries, false);
  const auto asked = static_cast<double>(std::max<Index>(queries.size(), 1));
  NeighbourResult result{
      {{queries.size(), std::ssize(predictions.bad), result_shape(layout), element_of<Real>()}},
      search.candidates(),
      static_cast<double>(search.distances_measured()) / asked,
      clock.seconds() / asked};

  const std::vector<Index> sample =
      sample_of_queries(queries.size(), predictions.bad, settings.recall, runtime.seed());
  if (!sample.empty()) {
    const Stopwatch exact_clock;
    const std::vector<Found<Real>> exact = search.find(queries.select(sample), true);
    result.checked = std::ssize(sample);
    result.exact_seconds_per_query = exact_clock.seconds() / static_cast<double>(result.checked);
    Index recalled = 0;
    for (Index i = 0; ranks.is_root() && i < result.checked; ++i)
      recalled += count_recalled<Real>(std::span(found).subspan(sample[i] * kept, kept),
                                       std::span(exact).subspan(i * kept, kept));
    result.recall = static_cast<double>(ranks.sum(recalled)) / static_cast<double>(result.checked * kept);
  }

  std::vector<Real> distances;
  std::vector<std::int64_t> indices;
  ranks.on_root([&] {
    for (const Found<Real>& one : found) {
      if (std::isinf(one.distance))
        throw InputError(fmt::format("a distance from {} {}", queries.name_of(std::ssize(indices) / kept),
                                     manifold->traits().failure));
      distances.push_back(one.distance);
      indices.push_back(one.point);
    }
  });
  stream.write("result", distances);
  stream.write("indices", indices);
  if (labels) {
    std::vector<std::int32_t> votes;
    for (Index first = 0; first < std::ssize(indices); first += kept)
      predictions.classes.push_back(
          count_votes(std::span(indices).subspan(first, kept), labels->codes, votes));
    predictions.classes = ranks.join(predictions.classes);
    write_labels(stream, "labels", predictions.classes, *labels);
    result.found.classes = labels->names;
    if (truth) result.found.score = score_of(predictions, *labels, *truth, [](Index item) { return item; });
  }
  if (settings.arrays.skips_bad_items()) stream.write_status("status", queries.size(), predictions.bad);
  stream.finish();
  return result;
}

}  // namespace

void NeighbourSettings::declare(SettingList& list) {
  list.argument("index", index, "From 'manifold index'");
  list.argument("queries", queries, "Points");
  list.output(output, "The distances to each query's nearest, and their /indices: .h5, .npy, .csv or .csv.gz")
      .by_default("none");
  list.integer("k", neighbours, {1, 1 << 20}, "How many neighbours to find").or_named("nearest");
  list.integer("candidates", candidates, {1},
               "Points to take from the tables for each query: more is slower and surer")
      .by_default("8 sqrt(points) + 64 k");
  list.integer("recall", recall, {0},
               "Search this many queries exactly too, and report the share of neighbours found");
  list.text("labels", labels, "ARRAY", "The indexed points' classes; the neighbours then vote for /labels")
      .by_default("none");
  list.text("test-labels", test_labels, "ARRAY", "The queries' true classes, for the accuracy")
      .by_default("none");
  list.include(arrays);
}

NeighbourResult search_index(const NeighbourSettings& settings, Runtime& runtime) {
  if (settings.labels.empty() && !settings.test_labels.empty())
    throw InputError(fmt::format("{} needs {}", key("test-labels"), key("labels")));
  if (settings.output.label.empty() && settings.recall == 0 && settings.test_labels.empty())
    throw InputError(fmt::format("{} is needed for the neighbours, or {} or {} to judge them", key("output"),
                                 key("recall"), key("test-labels")));
  std::optional<IndexReader> index;
  ArrayForm form;
  runtime.ranks().on_each([&] {
    form = point_form(index.emplace(settings.index).manifold());
    if (index->indexed() < settings.neighbours)
      throw InputError(fmt::format("{} has {} usable points, too few for {} {}", settings.index,
                                   index->indexed(), key("k"), settings.neighbours));
  });
  const Items points(settings.index + ":/points", stored_point_form(index->manifold()), {}, runtime.ranks());
  const Items queries(settings.queries, form, settings.arrays, runtime.ranks());
  points.require_like(queries);
  return in_precision(settings.arrays, {points, queries}, [&]<class Real>(Real) {
    return search_as<Real>(settings, *index, points, queries, runtime);
  });
}

}  // namespace infogeo::geometry
