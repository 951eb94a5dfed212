#include <fmt/format.h>

#include "engine/features/sequences.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::features {
namespace {

Matrix evenly_along(const Matrix& given, Index count, bool is_closed) {
  if (given.cols() > std::max<Index>(given.rows(), 3))
    refuse_source(
        Status::not_positive,
        fmt::format("has {} points in {} dimensions\nIf its axes are the other way round, give {} or {}.",
                    given.rows(), given.cols(), key("sample-axis"), key("batch-axis")));
  const Matrix corners = given.replicate(2, 1).topRows(given.rows() + (is_closed ? 1 : 0));
  std::vector<double> reach = {0};
  for (Index i = 1; i < corners.rows(); ++i)
    reach.push_back(reach.back() + (corners.row(i) - corners.row(i - 1)).stableNorm());
  if (reach.back() == 0)
    refuse_source(Status::not_positive, "has no length: all its points are in one place");

  Matrix points(count, corners.cols());
  for (Index j = 0, side = 0; j < count; ++j) {
    const double at =
        static_cast<double>(j) / static_cast<double>(is_closed ? count : count - 1) * reach.back();
    while (side + 2 < corners.rows() && reach[side + 1] <= at) ++side;
    const double share = at == reach[side] ? 0 : (at - reach[side]) / (reach[side + 1] - reach[side]);
    points.row(j) = (1 - share) * corners.row(side) + share * corners.row(side + 1);
  }
  return points;
}

}  // namespace

void OutlineSettings::declare(SettingList& list) {
  sequences.declare(list, "curves", "1, or 0 for a table");
  list.output(output, "The curves: .h5, .npy, .csv or .csv.gz").required();
  list.integer("points", points, {3, 1 << 24}, "How many each gets, evenly spaced along it");
  list.flag("closed", is_closed, "The last point is joined to the first");
  list.include(arrays);
}

ArrayResult resample_outlines(const OutlineSettings& settings, Runtime& runtime) {
  const Sequences curves(settings.sequences, true, settings.arrays, runtime.ranks());
  const Extraction extraction =
      curves.extraction({{"result", {settings.points, curves.width()}}}, [&](const Matrix& corners) {
        return Parts{flat(evenly_along(corners, settings.points, settings.is_closed))};
      });
  return extract(curves.sources(), extraction, settings.output, settings.arrays,
                 recorded_operation(settings, "outlines"), runtime);
}

}  // namespace infogeo::features
