#include "engine/geometry/mean.hpp"

#include "engine/geometry/detail/karcher.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"

namespace infogeo::geometry {

std::vector<double> read_weights(const Source& source, const Items& points, const ArraySettings& arrays,
                                 const Ranks& ranks) {
  if (source.empty()) return {};
  const Items items(source, {.items = points.size()}, arrays, ranks);
  items.pair_with(points, true);
  if (items.size() != points.size())
    throw input_error("{} has {} weights, but {} has {} points", items.array().name(), items.size(),
                      points.array().name(), points.size());
  if (const Shape& shape = items.array().batch_shape();
      shape.size() > 1 && !are_alike(shape, points.array().batch_shape()))
    throw input_error("{} has other axes than the batch of {}\nGive it those, or one.", items.array().name(),
                      points.array().name());
  std::vector<double> weights(items.size());
  items.read({0, items.size()}, weights.data());
  double largest = 0;
  for (Index item = 0; item < items.size(); ++item) {
    if (!std::isfinite(weights[item]) || weights[item] < 0)
      throw input_error("{} is {}, and a weight must be finite and not negative", items.name_of(item),
                        weights[item]);
    largest = std::max(largest, weights[item]);
  }
  for (double& weight : weights) weight /= binade(largest);
  return weights;
}

template <class Real>
Means<Real> mean_of(const Items& items, const std::vector<double>& weights, Manifold<Real>& manifold,
                    const MeanRequest& request, std::vector<BadItem>& bad, Runtime& runtime) {
  Points<Real> points(items, manifold, runtime);
  KarcherMeans<Real> karcher(points, manifold, runtime);
  bad = karcher.load(request.cache, request.arrays);
  return karcher.find_global({.weights = weights}, bad, request.mean);
}

template <class Real>
std::vector<Real> lone_point(const Items& given, const Items& like, Manifold<Real>& manifold,
                             const std::string& setting, Runtime& runtime) {
  like.require_like(given);
  if (given.size() != 1)
    throw input_error("{} has {} points, and {} takes one", given.array().name(), given.size(), setting);
  Points<Real> points(given.unregularised(), manifold, runtime);
  if (const Status status = points.load({{0, 1}, {}}).statuses[0]; status != Status::fine)
    throw InputError(points.complaint(0, status));
  std::vector<Real> point(manifold.sizes().raw);
  given.read({0, 1}, point.data());
  return point;
}

template <class Real>
Rows<const Real> BasePoint<Real>::logarithms(const PointBatch<Real>& batch, const Items& items,
                                             bool as_charts) {
  const Index count = batch.range.size();
  const Index width = as_charts ? manifold_.sizes().chart : manifold_.sizes().raw;
  const Rows<Real> out{rows_.resize(count * width).data, width};
  const Rows<const Real> base{prepared_.all().prepared.data, 0};
  as_charts ? manifold_.to_chart(count, base, batch.prepared, out)
            : manifold_.log(count, base, batch.prepared, out);
  device_.matrices<Real>().for_each_cell(count, FindNotFinite<Real>{out, width, found_.resize(count).data});
  for (Index i = 0; const Status status : found_.to_host()) {
    if (status != Status::fine && batch.statuses[i] == Status::fine)
      throw input_error("the logarithm of {} at the mean {}", items.name_of(batch.range.first + i),
                        manifold_.traits().failure);
    ++i;
  }
  return out;
}

template <class Real>
std::vector<Real> BasePoint<Real>::gather(const Items& items, bool as_charts, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Range share = Range{0, items.size()}.piece(ranks.rank(), ranks.size());
  const Index width = as_charts ? manifold_.sizes().chart : manifold_.sizes().raw;
  std::vector<Real> mine;
  Progress progress(runtime, "taking logarithms", "points", share.size());
  ranks.on_each([&] {
    mine.resize(share.size() * width);
    Points<Real>(items, manifold_, runtime).for_batches(share, [&](const PointBatch<Real>& batch) {
      device_.read(&mine[(batch.range.first - share.first) * width], logarithms(batch, items, as_charts).data,
                   batch.range.size() * width * sizeof(Real));
      progress.update(batch.range.last - share.first);
    });
  });
  return ranks.gather(mine);
}

template Means<float> mean_of(const Items&, const std::vector<double>&, Manifold<float>&, const MeanRequest&,
                              std::vector<BadItem>&, Runtime&);
template Means<double> mean_of(const Items&, const std::vector<double>&, Manifold<double>&,
                               const MeanRequest&, std::vector<BadItem>&, Runtime&);
template std::vector<float> lone_point(const Items&, const Items&, Manifold<float>&, const std::string&,
                                       Runtime&);
template std::vector<double> lone_point(const Items&, const Items&, Manifold<double>&, const std::string&,
                                        Runtime&);
template class BasePoint<float>;
template class BasePoint<double>;

}  // namespace infogeo::geometry
