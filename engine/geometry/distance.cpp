#include "engine/geometry/distance.hpp"

#include "engine/geometry/detail/comparison.hpp"
#include "engine/geometry/manifolds.hpp"

namespace infogeo::geometry {

void DistanceSettings::declare(SettingList& list) {
  list.argument("first", first, "Points");
  list.argument("second", second,
                "Points: as many, or one for all, or with --pairwise or --nearest any number");
  list.output(output, "The distances: .h5, .npy, .csv or .csv.gz").required();
  list.include(manifold);
  list.include(pairing);
  list.include(arrays);
  list.include(cache);
}

ArrayResult measure_distances(const DistanceSettings& settings, Runtime& runtime) {
  RowInputs inputs;
  for (const std::string& name : {settings.first, settings.second})
    inputs.points.emplace_back(
        name, point_form(settings.manifold, !settings.pairing.pairwise && !settings.pairing.nearest),
        settings.arrays, runtime.ranks());
  inputs.points[0].require_like(inputs.points[1]);
  return in_precision(settings.arrays, inputs.points, [&]<class Real>(Real) {
    const Items& example = inputs.points[inputs.points[0].array().batch_shape().empty() ? 1 : 0];
    const auto manifold = open_manifold<Real>(settings.manifold, example.array(), runtime);
    return compare({settings.pairing, settings.output, settings.arrays, settings.cache,
                    provenance(settings, "distance", inputs.all())},
                   inputs, *manifold, runtime);
  });
}

}  // namespace infogeo::geometry
