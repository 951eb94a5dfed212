#include "engine/data/whole_array.hpp"

#include "engine/io/errors.hpp"

namespace infogeo {

Matrix read_rows(const Items& items, Range range) {
  Matrix columns(items.array().item_size(), range.size());
  if (columns.size() > 0) items.read(range, columns.data());
  return columns.transpose();
}

WholeArray::WholeArray(const Items& items, const ArraySettings& settings, const Ranks& ranks) {
  ranks.on_each([&] {
    rows = read_rows(items, {0, items.size()});
    for (Index i = 0; i < items.size(); ++i) {
      if (rows.row(i).allFinite()) continue;
      if (!settings.skips_bad_items()) refuse_item(items.name_of(i) + " is not finite");
      bad.push_back({i, Status::not_finite});
    }
    places = places_without(bad, items.size());
    if (places.empty() || rows.cols() == 0) throw input_error("{} has no usable item", items.array().name());
    if (!bad.empty()) rows = Matrix(rows(places, Eigen::all));
  });
}

std::vector<Index> places_without(const std::vector<BadItem>& bad, Index items) {
  std::vector<Index> places;
  for (Index item = 0; item < items; ++item) {
    if (!is_among(bad, item)) places.push_back(item);
  }
  return places;
}

Vector with_gaps(const Matrix& rows, const std::vector<Index>& places, Index items) {
  Vector all = nan_vector(items * rows.cols());
  for (Index i = 0; i < rows.rows(); ++i) all.segment(places[i] * rows.cols(), rows.cols()) = rows.row(i);
  return all;
}

}  // namespace infogeo
