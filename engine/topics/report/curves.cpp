#include <algorithm>
#include <cmath>

#include "engine/topics/detail/trace.hpp"
#include "engine/topics/report/content.hpp"

namespace infogeo::topics {
namespace {

/// The table's first column is the step, and its last the score.
Curve read_curve(const Hdf5File& file, const std::string& path, Index columns) {
  Curve curve;
  if (!file.has(path)) return curve;
  const Dataset table = file.dataset(path);
  table.require_shape({-1, columns});
  const Index rows = table.shape()[0];
  curve.rows_per_point = std::max<Index>(ceil_div(rows, most_curve_points), 1);
  for (Index first = 0; first < rows; first += curve.rows_per_point) {
    const Index count = std::min(curve.rows_per_point, rows - first);
    std::vector<double> values(count * columns);
    table.read({first, 0}, {count, columns}, values.data());
    double steps = 0;
    double scores = 0;
    double scored = 0;
    for (Index row = 0; row < count; ++row) {
      const double score = values[(row + 1) * columns - 1];
      if (!std::isfinite(score) || score == 0) continue;  // a batch of empty documents has no score
      steps += values[row * columns];
      scores += score;
      ++scored;
    }
    if (scored > 0) curve.points.push_back({steps / scored, scores / scored});
  }
  return curve;
}

}  // namespace

Curve read_training_curve(const ModelFile& model) {
  return read_curve(model.file(), "/trace", Trace::columns);
}

Curve read_validation_curve(const ModelFile& model) { return read_curve(model.file(), "/validation", 3); }

}  // namespace infogeo::topics
