#include "engine/geometry/search/shard.hpp"

#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::geometry {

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
    const RawItems<Real> raw = feed.take(Turn::at(first, batch, batch, share_.last));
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
std::vector<Found<Real>> Shard<Real>::rank(const PointBatch<Real>& queries,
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
  std::vector<Found<Real>> nearest(count * kept);
  parallel_for(runtime_.threads(), count, 1, [&](Index first, Index last, int /*thread*/) {
    std::vector<Found<Real>> all;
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
std::vector<Found<Real>> Shard<Real>::rank_exactly(const PointBatch<Real>& queries, Index kept) {
  std::vector<Found<Real>> nearest(queries.range.size() * kept);
  if (size() == 0) return nearest;
  const Neighbours<Real> found = TiledDistances<Real>(manifold_, runtime_).nearest(queries, *this, kept);
  for (std::size_t i = 0; i < nearest.size(); ++i) {
    if (found.indices[i] >= 0) nearest[i] = {found.distances[i], share_.first + found.indices[i]};
  }
  return nearest;
}

template class Shard<float>;
template class Shard<double>;

}  // namespace infogeo::geometry
