// Principal geodesic analysis, in the tangent space at the mean (Fletcher, Lu, Pizer and Joshi, 2004).

#include <fmt/format.h>

#include "engine/data/formula.hpp"
#include "engine/geometry/analysis/commands.hpp"
#include "engine/geometry/analysis/tangent_sample.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/maths/decompositions.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

void PgaSettings::declare(SettingList& list) {
  list.argument("points", points, "An array of them");
  list.argument("test", test, "Points to give the scores of in their stead").optional();
  list.output(output, "The scores, with /mean, /directions and /variances: .h5, .npy, .csv or .csv.gz")
      .required();
  list.include(manifold);
  list.integer("components", components, {1}, "How many directions to keep")
      .by_default("10, or all there are");
  list.include(mean);
  list.include(arrays);
  list.include(cache);
}

PgaResult principal_geodesics(const PgaSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Items points(settings.points, point_form(settings.manifold), settings.arrays, ranks);
  const std::optional<Items> test =
      points_like(points, settings.test, point_form(settings.manifold), settings.arrays, ranks);
  const Items scored = test.value_or(points);
  ranks.on_root([&] { const OutputFile writable(settings.output, paths_of({points, scored})); });
  const TangentSample sample(points, test, settings.manifold,
                             {settings.mean, settings.arrays, settings.cache}, true, runtime);

  SingularSystem axes;
  Index kept = 0;
  ranks.on_root([&] {
    if (sample.train.rows.rows() > 1) axes = principal_axes(centred(sample.train.rows), sample.epsilon);
    kept = settings.components.value_or(std::clamp<Index>(axes.values.size(), 1, 10));
    if (kept > axes.values.size())
      throw InputError(fmt::format("the points of {} vary in {} directions, too few for {} {}",
                                   points.array().name(), axes.values.size(), key("components"), kept));
  });
  kept = ranks.sum(kept);

  const Element precision = result_precision(settings.arrays, {points, scored});
  Shape directions = points.array().item_shape();
  directions.insert(directions.begin(), kept);
  const ResultLayout layout = layout_for(scored,
                                         {{"result", precision, {kept}},
                                          {"mean", precision, points.array().item_shape(), false},
                                          {"directions", precision, directions, false},
                                          {"variances", Element::float64, {kept}, false},
                                          {"shares", Element::float64, {kept}, false}},
                                         settings.arrays, provenance(settings, "pga", {points}));
  ResultStream stream(runtime, settings.output, paths_of({points, scored}), layout);
  PgaResult result{{scored.size(), std::ssize(sample.last().bad), result_shape(layout), precision},
                   sample.report};
  Vector scores;
  Vector tangents;
  Vector variances;
  ranks.on_root([&] {
    const Vector values = axes.values.head(kept);
    const Matrix& rows = sample.last().rows;
    if (rows.size() > 0)
      scores = with_gaps(times(rows, axes.right.leftCols(kept)), sample.last().places, scored.size());
    // Charts and users' vectors differ by a linear map, so the same sums of either give the same directions.
    tangents = flat(values.cwiseInverse().asDiagonal() *
                    times(axes.left.leftCols(kept).transpose(), sample.logarithms));
    variances = values.cwiseAbs2() / (sample.train.rows.rows() - 1);
    for (const double value : values) result.shares.push_back(value * value / axes.values.squaredNorm());
    if (rows.size() == 0) scores = not_numbers(scored.size() * kept);
  });
  write_as(precision, stream, "result", scores);
  write_as(precision, stream, "mean", sample.mean);
  write_as(precision, stream, "directions", tangents);
  write_as(Element::float64, stream, "variances", variances);
  stream.write("shares", result.shares);
  if (settings.arrays.skips_bad_items()) stream.write_status("status", scored.size(), sample.last().bad);
  stream.finish();
  return result;
}

}  // namespace infogeo::geometry
