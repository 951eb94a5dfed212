#include "engine/geometry/analysis/tangent_sample.hpp"

#include "engine/geometry/manifolds.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
Matrix rows_at(const std::vector<Real>& all, Index items, const std::vector<Index>& places) {
  if (all.empty()) return {};
  const Index width = std::ssize(all) / items;
  Matrix rows(places.size(), width);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (Index j = 0; j < width; ++j) rows(i, j) = all[places[i] * width + j];
  }
  return rows;
}

}  // namespace

TangentSample::TangentSample(const Items& training, const std::optional<Items>& tested,
                             const ManifoldSettings& manifold, const MeanRequest& request,
                             bool with_logarithms, Runtime& runtime) {
  in_precision(request.arrays, {training, tested.value_or(training)}, [&]<class Real>(Real) {
    const auto opened = open_manifold<Real>(manifold, training.array(), runtime);
    if (tested) test = TangentRows{.bad = Points<Real>(*tested, *opened, runtime).check(request.arrays)};
    const Means<Real> means = mean_of<Real>(training, {}, *opened, request, train.bad, runtime);
    mean.resize(std::ssize(means.points));
    std::ranges::copy(means.points, mean.data());
    report = means.reports[0];
    epsilon = training.epsilon<Real>();

    Pole<Real> pole(means.points, *opened, runtime.device());
    const auto fill = [&](TangentRows& into, const Items& items) {
      into.places = places_without(into.bad, items.size());
      into.rows = rows_at(pole.gather(items, true, runtime), items.size(), into.places);
    };
    fill(train, training);
    if (tested) fill(*test, *tested);
    if (with_logarithms)
      logarithms = rows_at(pole.gather(training, false, runtime), training.size(), train.places);
  });
}

std::optional<Items> points_like(const Items& train, const std::string& specification, const ArrayForm& form,
                                 const ArraySettings& arrays, const Ranks& ranks) {
  if (specification.empty()) return std::nullopt;
  Items items(specification, form, arrays, ranks);
  train.require_like(items);
  return items;
}

}  // namespace infogeo::geometry
