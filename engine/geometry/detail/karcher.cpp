#include "engine/geometry/detail/karcher.hpp"
#include "engine/geometry/detail/global_mean.hpp"

#include "kernels/core/error.hpp"

namespace infogeo::geometry {

template <class Real>
KarcherMeans<Real>::KarcherMeans(Points<Real>& points, Manifold<Real>& manifold, Runtime& runtime)
    : Base([this](const auto& visit, Index tile) { points_.for_batches(share_, visit, tile); }, manifold,
           runtime),
      points_(points) {
  const Index tile = Base::tile();
  const Range tiles =
      Range{0, ceil_div(points.size(), tile)}.piece(runtime.ranks().rank(), runtime.ranks().size());
  share_ = {std::min(tiles.first * tile, points.size()), std::min(tiles.last * tile, points.size())};
}

template <class Real>
std::vector<Real> KarcherMeans<Real>::point(Index item) {
  return moved(points_.load({{item, item + 1}, {}}), std::vector<Real>(sizes_.chart));
}

template <class Real>
std::vector<Real> KarcherMeans<Real>::first_members(const Membership& membership,
                                                    const std::vector<BadItem>& bad) {
  std::vector<Real> all(membership.groups * sizes_.raw);
  std::vector<bool> found(membership.groups);
  for (Index item = 0, left = membership.groups; item < points_.size() && left > 0; ++item) {
    const std::int32_t group = membership.group(item);
    if (group < 0 || found[group] || membership.weight(item) == 0 || is_among(bad, item)) continue;
    std::ranges::copy(point(item), &all[group * sizes_.raw]);
    found[group] = true;
    --left;
  }
  return std::ranges::count(found, false) == 0 ? all : std::vector<Real>();
}

template <class Real>
Means<Real> KarcherMeans<Real>::find(const Membership& membership, const std::vector<Real>& start,
                                     const MeanSettings& settings, bool show_progress) {
  Means<Real> means = descend(membership, start, settings, show_progress);
  require_defined(means);
  return means;
}

template <class Real>
void KarcherMeans<Real>::require_defined(const Means<Real>& means) const {
  if (std::ranges::any_of(means.reports,
                          [](const MeanReport& report) { return std::isnan(report.variance); }))
    throw InputError(points_.items().array().name() +
                     " has no mean: the logarithm of one of its points at another " +
                     manifold_.traits().failure);
}

template class KarcherMeans<float>;
template class KarcherMeans<double>;

}  // namespace infogeo::geometry
