#include "engine/geometry/detail/points.hpp"

#include "kernels/core/error.hpp"

namespace infogeo::geometry {

template <class Real>
void HeldPoints<Real>::resize(Range range) {
  range_ = range;
  prepared_.resize_exactly(range.size() * manifold_.sizes().prepared);
  on_device_.resize(range.size());
  statuses_.resize(range.size());
}

template <class Real>
void HeldPoints<Real>::put(Index first, RawItems<Real> points) {
  const Index place = first - range_.first;
  points.statuses = on_device_.view().data + place;
  manifold_.prepare(points, Rows<Real>{prepared_.view().data, manifold_.sizes().prepared}.from(place));
  device_.read(statuses_.data() + place, points.statuses, points.count * sizeof(Status));
}

template <class Real>
void HeldPoints<Real>::assign(std::span<const Real> points) {
  const Index width = manifold_.sizes().raw;
  device_.write(raw_.resize(std::ssize(points)).data, points.data(), points.size_bytes());
  resize({0, std::ssize(points) / width});
  put(0, {{raw_.view().data, width}, range_.size(), std::numeric_limits<Real>::epsilon()});
}

template <class Real>
Points<Real>::Points(const Items& items, Manifold<Real>& manifold, Runtime& runtime)
    : manifold_(manifold),
      runtime_(runtime),
      batch_(batch_size(runtime, manifold.sizes().raw * sizeof(Real))),
      feed_(items, runtime.device()),
      kept_(manifold, runtime.device()),
      passing_(manifold, runtime.device()) {}

template <class Real>
void Points<Real>::keep(Range range, const CacheSettings& cache) {
  const Index usual = runtime_.device().is_host() ? Index{1} << 30 : runtime_.free_gpu_bytes() / 3;
  const Index room = cache.mebibytes ? *cache.mebibytes << 20 : usual;
  if (range.size() > 1 && range.size() > room / (manifold_.sizes().prepared * Index{sizeof(Real)})) return;
  kept_.resize(range);
  for (Index first = range.first; first < range.last; first += batch_)
    kept_.put(first, feed_.take(BatchRanges::at(first, batch_, batch_, range.last)));
  kept_range_ = range;
}

template <class Real>
PointBatch<Real> Points<Real>::load(BatchRanges turn) {
  if (kept_range_.contains(turn.now.first) && turn.now.last <= kept_range_.last)
    return kept_.all().part(turn.now);
  passing_.resize(turn.now);
  passing_.put(turn.now.first, feed_.take(turn));
  return passing_.all();
}

template <class Real>
void Points<Real>::for_batches(Range range, const Visit& visit, Index granule) {
  const Index batch = round_up(batch_, granule);
  for (Index first = range.first; first < range.last; first += batch)
    visit(load(BatchRanges::at(first, batch, batch, range.last)));
}

template <class Real>
std::vector<BadItem> Points<Real>::check(const ArraySettings& settings, std::optional<Range> share) {
  if (!share) share = Range{0, size()}.piece(runtime_.ranks().rank(), runtime_.ranks().size());
  std::vector<BadItem> mine;
  const bool stop_early = !settings.skips_bad_items();
  runtime_.ranks().on_each([&] {
    for_batches(*share, [&](const PointBatch<Real>& batch) {
      for (Index item = batch.range.first; const Status status : batch.statuses) {
        if (status != Status::fine && stop_early) refuse_item(complaint(item, status));
        if (status != Status::fine) mine.push_back({item, status});
        ++item;
      }
    });
  });
  return runtime_.ranks().join(mine);
}

template class HeldPoints<float>;
template class HeldPoints<double>;
template class Points<float>;
template class Points<double>;

}  // namespace infogeo::geometry
