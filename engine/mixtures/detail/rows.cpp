#include "engine/mixtures/detail/rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/io/text/line_reader.hpp"
#include "engine/runtime/shared_input.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::mixtures {

ArrayReader open_rows(const std::string& specification, const std::vector<std::string>& columns,
                      const Ranks& ranks) {
  require_same_on_all_ranks(ranks, array_path(specification));
  std::optional<ArrayReader> array;
  ranks.on_each(
      [&] { array.emplace(specification, ArrayForm{.item_rank = ArrayForm::rest, .columns = columns}); });
  if (array->items() == 0) throw InputError(fmt::format("{} has no rows", array->name()));
  return std::move(*array);
}

std::vector<double> read_rows(const ArrayReader& array, Range rows) {
  constexpr double largest = 1e140;
  const Index width = array.item_size();
  std::vector<double> values(rows.size() * width);
  array.read(rows.first, rows.size(), values.data());
  const auto bad = std::ranges::find_if(
      values, [](double value) { return std::isnan(value) || std::abs(value) > largest; });
  if (bad == values.end()) return values;
  const Index place = bad - values.begin();
  throw InputError(fmt::format("{} has {} in {}\n{}", array.item_name(rows.first + place / width), *bad,
                               column_name(array, place % width),
                               std::isfinite(*bad) ? "Change its unit: a value may be 1e140 at most."
                                                   : "Fill in what is missing, or remove the row."));
}

std::string column_name(const ArrayReader& array, Index column) {
  if (std::ssize(array.headings()) != array.item_size()) return fmt::format("column {}", column);
  return fmt::format("column {} ('{}')", column, excerpt(array.headings()[column]));
}

bool Units::is_outlier(const double* row) const {
  for (std::size_t j = 0; j < fences.size(); ++j) {
    if (row[j] < fences[j].first || row[j] > fences[j].second) return true;
  }
  return false;
}

void Units::standardise(std::span<double> rows) const {
  const std::size_t width = centre.size();
  for (std::size_t start = 0; start < rows.size(); start += width) {
    const bool is_left_out = is_outlier(&rows[start]);
    for (std::size_t j = 0; j < width; ++j) rows[start + j] = (rows[start + j] - centre[j]) / scale[j];
    if (is_left_out) rows[start] = NAN;
  }
}

double Units::log_volume() const {
  double sum = 0;
  for (const double unit : scale) sum += std::log(unit);
  return sum;
}

void say_that_no_gpu_is_used(Runtime& runtime) {
  runtime.note_host_work();
  if (!runtime.device().is_host()) runtime.warn("mixtures have no GPU path, so the CPU does the work");
}

}  // namespace infogeo::mixtures
