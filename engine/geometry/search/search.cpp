
#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/mean.hpp"
#include "engine/geometry/search/index.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/clock.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::geometry {
namespace {

/// A rank's share of an index's points, on its device, with their places in the tables. No call is
/// collective.
template <class Real>
class Shard {
 public:
  Shard(const IndexReader& index, Index tables, const Items& points, Manifold<Real>& manifold,
        Runtime& runtime);

  /// For each query in turn, the `kept` nearest of this rank's points in its buckets.
  std::vector<Neighbour<Real>> rank(const PointBatch<Real>& queries,
                                    std::span<const std::span<const Bucket>> buckets, Index kept);
  /// For each query in turn, the `kept` nearest of all this rank's points.
  std::vector<Neighbour<Real>> rank_exactly(const PointBatch<Real>& queries, Index kept);
  Index distances_measured() const { return measured_; }

  /// These two let TiledDistances take the shard as its candidates.
  Index size() const { return share_.size(); }
  void for_batches(Range range, const std::function<void(const PointBatch<Real>&)>& visit);

 private:
  /// The part of a table's order that lies here.
  struct Order {
    std::vector<std::int32_t> points;  // within the share
    std::vector<std::int32_t> places;  // in the whole order; empty if the whole order is here

    std::span<const std::int32_t> within(const Bucket& bucket) const;
  };

  void load(const Items& points, const std::vector<bool>& is_indexed);
  std::vector<std::int32_t> candidates_in(std::span<const Bucket> buckets, std::vector<bool>& is_taken) const;
  /// Valid until the next call.
  PointBatch<Real> prepared(Rows<const Real> rows, Range range);
  /// Queues the distances of some pairs. `query_of` ascends.
  void measure(Rows<const Real> queries, std::span<const std::int32_t> query_of,
               std::span<const std::int32_t> points, Real* out);

  Manifold<Real>& manifold_;
  Runtime& runtime_;
  Device& device_;
  Range share_;
  /// Points that preparing makes much larger are kept as they are, and prepared for each use.
  bool keeps_raw_;
  Index width_;
  Real epsilon_;
  std::vector<Order> orders_;
  Buffer<Real> rows_;
  Buffer<Status> statuses_;
  Buffer<Real> gathered_;
  Buffer<Real> gathered_queries_;
  Buffer<Real> prepared_;
  Buffer<Status> unread_;
  Buffer<Real> distances_;
  Upload<std::int32_t> places_;
  Upload<std::int32_t> query_places_;
  Index measured_ = 0;
};

template <class Real>
Shard<Real>::Shard(const IndexReader& index, Index tables, const Items& points, Manifold<Real>& manifold,
                   Runtime& runtime)
    : manifold_(manifold),
      runtime_(runtime),
      device_(runtime.device()),
      share_(Range{0, points.size()}.piece(runtime.ranks().rank(), runtime.ranks().size())),
      keeps_raw_(manifold.sizes().prepared > 2 * manifold.sizes().raw),
      width_(keeps_raw_ ? manifold.sizes().raw : manifold.sizes().prepared),
      epsilon_(points.epsilon<Real>()),
      rows_(device_, share_.size() * width_),
      statuses_(device_, share_.size()),
      gathered_(device_),
      gathered_queries_(device_),
      prepared_(device_),
      unread_(device_),
      distances_(device_),
      places_(device_),
      query_places_(device_) {
  std::vector<bool> is_indexed(share_.size());
  for (Index table = 0; table < tables; ++table) {
    Order& order = orders_.emplace_back(index.order(table, points.size()));
    if (share_.size() < points.size()) {
      for (std::int32_t place = 0; const std::int32_t point : std::exchange(order.points, {})) {
        if (share_.contains(point)) {
          order.points.push_back(static_cast<std::int32_t>(point - share_.first));
          order.places.push_back(place);
        }
        ++place;
      }
    }
    for (const std::int32_t point : order.points) is_indexed[point] = true;
  }
  load(points, is_indexed);
}

template <class Real>
void Shard<Real>::load(const Items& points, const std::vector<bool>& is_indexed) {
  Feed<Real> feed(points, device_);
  const Index batch = batch_size(runtime_, manifold_.sizes().prepared * sizeof(Real));
  const Rows<Real> rows{rows_.view().data, width_};
  for (Index first = share_.first; first < share_.last; first += batch) {
    const RawItems<Real> raw = feed.take(BatchRanges::at(first, batch, batch, share_.last));
    const Index place = first - share_.first;
    const Index size = manifold_.sizes().prepared;
    manifold_.prepare(
        raw, keeps_raw_ ? Rows<Real>{prepared_.resize(raw.count * size).data, size} : rows.from(place));
    if (keeps_raw_)
      device_.matrices<Real>().for_each_cell(raw.count,
                                             Gather<Real>{raw.rows, nullptr, rows.from(place), width_});
    std::vector<Status> statuses = feed.statuses();
    for (Index i = 0; i < raw.count; ++i) {
      if (is_indexed[place + i] && statuses[i] != Status::fine)
        throw InputError(feed.complaint(manifold_, first + i, statuses[i]));
      if (!is_indexed[place + i]) statuses[i] = Status::out_of_range;
    }
    device_.write(statuses_.view().data + place, statuses.data(), statuses.size() * sizeof(Status));
  }
}

template <class Real>
std::span<const std::int32_t> Shard<Real>::Order::within(const Bucket& bucket) const {
  const auto here = [&](std::int32_t place) -> Index {
    return places.size() == points.size() ? std::ranges::lower_bound(places, place) - places.begin() : place;
  };
  return {points.data() + here(bucket.first), points.data() + here(bucket.last)};
}

template <class Real>
std::vector<std::int32_t> Shard<Real>::candidates_in(std::span<const Bucket> buckets,
                                                     std::vector<bool>& is_taken) const {
  is_taken.resize(share_.size());
  std::vector<std::int32_t> candidates;
  for (const Bucket& bucket : buckets) {
    for (const std::int32_t point : orders_[bucket.table].within(bucket)) {
      if (!is_taken[point]) candidates.push_back(point);
      is_taken[point] = true;
    }
  }
  for (const std::int32_t point : candidates) is_taken[point] = false;
  return candidates;
}

template <class Real>
PointBatch<Real> Shard<Real>::prepared(Rows<const Real> rows, Range range) {
  if (!keeps_raw_) return {range, rows};
  const Index size = manifold_.sizes().prepared;
  const Rows<Real> out{prepared_.resize(range.size() * size).data, size};
  manifold_.prepare({rows, range.size(), epsilon_, true, unread_.resize(range.size()).data}, out);
  return {range, out};
}

template <class Real>
void Shard<Real>::for_batches(Range range, const std::function<void(const PointBatch<Real>&)>& visit) {
  const Index batch = batch_size(runtime_, width_ * sizeof(Real));
  const std::vector<Status> unknown(batch);
  for (Index first = range.first; first < range.last; first += batch) {
    PointBatch<Real> some =
        prepared({rows_.view().data + first * width_, width_}, {first, std::min(first + batch, range.last)});
    some.on_device = statuses_.view().data + first;
    some.statuses = unknown;
    visit(some);
  }
}

template <class Real>
void Shard<Real>::measure(Rows<const Real> queries, std::span<const std::int32_t> query_of,
                          std::span<const std::int32_t> points, Real* out) {
  MatrixKernels<Real>& kernels = device_.matrices<Real>();
  const Index count = std::ssize(points);
  const auto gather = [&](Rows<const Real> from, std::span<const std::int32_t> places,
                          Upload<std::int32_t>& upload, Buffer<Real>& room) -> Rows<const Real> {
    std::ranges::copy(places, upload.stage(count).begin());
    const Rows<Real> rows{room.resize(count * from.stride).data, from.stride};
    kernels.for_each_cell(count, Gather<Real>{from, upload.send().data, rows, from.stride});
    return rows;
  };
  const Rows<const Real> candidates =
      prepared(gather({rows_.view().data, width_}, points, places_, gathered_), {0, count}).prepared;
  // Always row by row, so that a pair's bits do not depend on where the batches end.
  const Rows<const Real> own = query_of.front() == query_of.back()
                                   ? Rows<const Real>{queries[query_of.front()], 0}
                                   : gather(queries, query_of, query_places_, gathered_queries_);
  manifold_.distances({own, candidates, count}, out);
}

template <class Real>
std::vector<Neighbour<Real>> Shard<Real>::rank(const PointBatch<Real>& queries,
                                               std::span<const std::span<const Bucket>> buckets, Index kept) {
  const Index count = queries.range.size();
  std::vector<std::vector<std::int32_t>> lists(count);
  std::vector<std::vector<bool>> is_taken(runtime_.threads());
  parallel_for(runtime_.threads(), count, 1, [&](Index first, Index last, int thread) {
    for (Index query = first; query < last; ++query)
      lists[query] = candidates_in(buckets[query], is_taken[thread]);
  });
  std::vector<std::int32_t> points;
  std::vector<std::int32_t> query_of;
  std::vector<Index> starts{0};
  for (std::int32_t query = 0; query < count; ++query) {
    points.insert(points.end(), lists[query].begin(), lists[query].end());
    query_of.resize(points.size(), query);
    starts.push_back(std::ssize(points));
  }

  const Index pairs = std::ssize(points);
  const Index batch = batch_size(runtime_, 4 * manifold_.sizes().prepared * sizeof(Real));
  Real* out = distances_.resize(pairs).data;
  for (Index first = 0, size = 0; first < pairs; first += size) {
    size = std::min(batch, pairs - first);
    measure(queries.prepared, std::span(query_of).subspan(first, size),
            std::span(points).subspan(first, size), out + first);
  }
  measured_ += pairs;

  const std::vector<Real> distances = distances_.to_host();
  std::vector<Neighbour<Real>> nearest(count * kept);
  parallel_for(runtime_.threads(), count, 1, [&](Index first, Index last, int /*thread*/) {
    std::vector<Neighbour<Real>> all;
    for (Index query = first; query < last; ++query) {
      all.clear();
      for (Index pair = starts[query]; pair < starts[query + 1]; ++pair) {
        if (distances[pair] < INFINITY) all.push_back({distances[pair], share_.first + points[pair]});
      }
      std::ranges::partial_sort_copy(all, std::span(nearest).subspan(query * kept, kept));
    }
  });
  return nearest;
}

template <class Real>
std::vector<Neighbour<Real>> Shard<Real>::rank_exactly(const PointBatch<Real>& queries, Index kept) {
  return TiledDistances<Real>(manifold_, runtime_).nearest(queries, *this, kept).numbered_from(share_.first);
}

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
      const std::vector<double> base = index.base_point(points.array().item_shape());
      if (!base_point_.emplace(std::vector<Real>(base.begin(), base.end()), manifold, runtime.device())
               .is_fine())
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
  std::vector<Neighbour<Real>> find(const Items& items, bool is_exact) {
    Points<Real> queries(items, manifold_, runtime_);
    const Index pairs = runtime_.device().is_host() ? 1 << 20 : 1 << 23;
    const Index most = (Index{1} << 24) / manifold_.sizes().prepared;
    const Index batch = std::max<Index>(
        std::min({is_exact ? 4096 : pairs * ranks_.size() / wanted_, most, pairs / kept_}), 1);
    Progress progress(runtime_, is_exact ? "searching exactly" : "searching", "queries", items.size());
    std::vector<Neighbour<Real>> all;
    for (Index first = 0; first < items.size(); first += batch) {
      PointBatch<Real> now;
      std::vector<Neighbour<Real>> mine;
      ranks_.on_each([&] {
        now = queries.load(BatchRanges::at(first, batch, batch, items.size()));
        if (is_exact) mine = shard_->rank_exactly(now, kept_);
      });
      if (!is_exact) mine = find_by_hashes(now, items);
      merge(ranks_.gather(mine), now, all);
      progress.update(now.range.last);
    }
    return all;
  }

 private:
  std::vector<Neighbour<Real>> find_by_hashes(const PointBatch<Real>& queries, const Items& items) {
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
    std::vector<Neighbour<Real>> nearest;
    ranks_.on_each([&] { nearest = shard_->rank(queries, lists, kept_); });
    return nearest;
  }

  std::vector<std::vector<Bucket>> probe(const PointBatch<Real>& queries, const Items& items) {
    const Index count = queries.range.size();
    std::vector<std::vector<Bucket>> lists(count);
    if (count == 0) return lists;
    const std::vector<Real> exact =
        projector_->project(base_point_->logarithms(queries, items), count, {0, hashes_.tables});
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

  void merge(const std::vector<Neighbour<Real>>& from_ranks, const PointBatch<Real>& queries,
             std::vector<Neighbour<Real>>& all) const {
    if (!ranks_.is_root()) return;
    std::vector<Neighbour<Real>> best = merge_neighbours(from_ranks, queries.range.size(), kept_);
    for (Index query = 0; query < queries.range.size(); ++query) {
      if (queries.statuses[query] != Status::fine)
        std::fill_n(&best[query * kept_], kept_, Neighbour<Real>{NAN, -1});
    }
    all.insert(all.end(), best.begin(), best.end());
  }

  Manifold<Real>& manifold_;
  Runtime& runtime_;
  const Ranks& ranks_;
  Index kept_;
  Index wanted_ = 0;
  HashFunctions hashes_;
  std::optional<BasePoint<Real>> base_point_;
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
Index count_recalled(std::span<const Neighbour<Real>> found, std::span<const Neighbour<Real>> exact) {
  const Real reach = exact.back().distance * (1 + 64 * std::numeric_limits<Real>::epsilon());
  return std::ranges::count_if(found, [&](const Neighbour<Real>& one) {
    return one.distance <= reach || std::ranges::count(exact, one.index, &Neighbour<Real>::index) > 0;
  });
}

}  // namespace

template <class Real>
IndexMatches<Real> search_index(const IndexReader& index, const Items& points,
                                const ManifoldSettings& settings, const Items& queries,
                                const IndexSearchOptions& options, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Index kept = options.neighbours;
  const auto manifold = open_manifold<Real>(settings, points.array(), runtime);
  IndexMatches<Real> result{.bad = Points<Real>(queries, *manifold, runtime).check(options.arrays)};
  const auto usual = static_cast<Index>(8 * std::sqrt(index.indexed()) + 64.0 * static_cast<double>(kept));
  IndexSearch<Real> search(index, points, *manifold, kept, options.candidates.value_or(usual), runtime);
  const Stopwatch clock;
  const std::vector<Neighbour<Real>> found = search.find(queries, false);
  const auto asked = static_cast<double>(std::max<Index>(queries.size(), 1));
  result.candidates = search.candidates();
  result.distances_per_query = static_cast<double>(search.distances_measured()) / asked;
  result.seconds_per_query = clock.seconds() / asked;

  const std::vector<Index> sample =
      sample_of_queries(queries.size(), result.bad, options.recall, runtime.seed());
  if (!sample.empty()) {
    const Stopwatch exact_clock;
    const std::vector<Neighbour<Real>> exact = search.find(queries.select(sample), true);
    result.checked = std::ssize(sample);
    result.exact_seconds_per_query = exact_clock.seconds() / static_cast<double>(result.checked);
    Index recalled = 0;
    for (Index i = 0; ranks.is_root() && i < result.checked; ++i)
      recalled += count_recalled<Real>(std::span(found).subspan(sample[i] * kept, kept),
                                       std::span(exact).subspan(i * kept, kept));
    result.recall = static_cast<double>(ranks.sum(recalled)) / static_cast<double>(result.checked * kept);
  }

  ranks.on_root([&] {
    auto& [distances, indices] = result.nearest;
    for (const Neighbour<Real>& one : found) {
      if (std::isinf(one.distance))
        throw input_error("a distance from {} {}", queries.name_of(std::ssize(indices) / kept),
                          manifold->traits().failure);
      distances.push_back(one.distance);
      indices.push_back(one.index);
    }
  });
  return result;
}

template IndexMatches<float> search_index(const IndexReader&, const Items&, const ManifoldSettings&,
                                          const Items&, const IndexSearchOptions&, Runtime&);
template IndexMatches<double> search_index(const IndexReader&, const Items&, const ManifoldSettings&,
                                           const Items&, const IndexSearchOptions&, Runtime&);

}  // namespace infogeo::geometry
