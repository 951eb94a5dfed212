#include "engine/geometry/spd/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>

#include "kernels/core/error.hpp"
#include "kernels/cpu_device.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {
namespace {

std::string explain_not_finite(std::span<const double> matrix, int n) {
  auto entry = std::ranges::find_if(matrix, [](double x) { return !std::isfinite(x); });
  const bool overflowed = entry == matrix.end();
  if (overflowed) entry = std::ranges::max_element(matrix, {}, [](double x) { return std::abs(x); });
  const auto [i, j] = Cell::at(entry - matrix.begin(), n);
  return fmt::format(
      "is not finite: entry [{}, {}] is {}{}", i, j, *entry,
      overflowed ? fmt::format(", which overflows\nRescale the data, or use {}.", key("precision", "f64"))
                 : "");
}

std::string explain_asymmetric(Square<const double> a) {
  Cell worst{0, 0};
  double widest = 0;
  for_entries(OneThread(a.stride), [&](int i, int j) {
    const double scale = std::sqrt(std::abs(a(i, i))) * std::sqrt(std::abs(a(j, j)));
    const double gap = std::abs(a(i, j) - a(j, i)) / std::max({scale, std::abs(a(i, j)), std::abs(a(j, i))});
    if (gap > widest) std::tie(widest, worst) = std::pair(gap, Cell{i, j});
  });
  return fmt::format(
      "is not symmetric: entry [{0}, {1}] is {2}, and [{1}, {0}] is {3}\nIf the last axis counts the "
      "matrices, use {4}.",
      worst.i, worst.j, a(worst.i, worst.j), a(worst.j, worst.i), key("batch-axis", "last"));
}

/// Returns them in ascending order.
std::vector<double> eigenvalues_of(const std::vector<double>& matrix, int n) {
  std::vector<double> values(n);
  Status status{};
  cpu::open_device(1)->matrices<double>().decompose({{matrix.data(), 0}, 1, n, 1, &status}, {},
                                                    {.values = {values.data(), 0}});
  if (status == Status::fine) std::ranges::sort(values);
  return values;
}

std::string explain_not_positive(std::span<const double> stored, int n, double epsilon,
                                 std::optional<Regularisation> regularisation) {
  std::vector<double> matrix(stored.size());
  const Regularisation applied = regularisation.value_or(Regularisation{});
  const Regularise<double> regularise{{stored.data(), 0}, n,       applied.ridge,
                                      applied.shrinkage,  nullptr, {matrix.data(), 0}};
  for (Index cell = 0; cell < regularise.columns(); ++cell) regularise(0, cell);
  const std::vector<double> values = eigenvalues_of(matrix, n);

  // As the kernels do, judge it with a unit diagonal, so that a channel in small units is not taken for
  // noise.
  std::vector<double> units(n);
  for (int i = 0; i < n; ++i) units[i] = matrix[i * n + i] == 0 ? 1 : std::sqrt(std::abs(matrix[i * n + i]));
  for_entries(OneThread(n), [&](int i, int j) { matrix[i * n + j] /= units[i] * units[j]; });
  const std::vector<double> scaled = eigenvalues_of(matrix, n);
  const double noise = n * rank_tolerance(n, epsilon);
  const Index rank =
      std::min<Index>(n - 1, std::ranges::count_if(scaled, [&](double x) { return x > noise; }));

  const std::string range =
      fmt::format("smallest eigenvalue is {:.2g} (largest {:.2g})", values.front(), values.back());
  std::string text = scaled.front() >= -noise
                         ? fmt::format("is singular in {}: its numerical rank is {} of {}, and its {}",
                                       epsilon > DBL_EPSILON ? "f32" : "f64", rank, n, range)
                         : "is indefinite, not positive definite: its " + range;
  if (!regularisation) return text;
  if (applied.is_on())
    return text + fmt::format("\nThat is after {} and {}; try more.", key("ridge"), key("shrinkage"));
  const double ridge = std::max(-2 * values.front(), (epsilon > DBL_EPSILON ? 1e-3 : 1e-6) * values.back());
  if (ridge > 0)
    text += fmt::format("\nTo make it positive definite, use {} {:.0e}, or {} with a fraction such as 0.01.",
                        key("ridge"), ridge, key("shrinkage"));
  return text;
}

}  // namespace

std::string explain_matrix(std::span<const double> matrix, Status status, double epsilon,
                           std::optional<Regularisation> regularisation) {
  const auto n = static_cast<int>(std::lround(std::sqrt(matrix.size())));
  if (status == Status::not_finite) return explain_not_finite(matrix, n);
  if (status == Status::asymmetric) return explain_asymmetric({matrix.data(), n});
  const double most = Diagonal<double>::of(matrix.data(), n).most;
  if (epsilon > DBL_EPSILON && most > 0 && most < FLT_MIN)
    return fmt::format("underflows in f32: its largest entry is {:.2g}\nRescale the data, or use {}.", most,
                       key("precision", "f64"));
  if (status == Status::not_positive) return explain_not_positive(matrix, n, epsilon, regularisation);
  const std::vector<double> values = eigenvalues_of({matrix.begin(), matrix.end()}, n);
  return fmt::format("has no finite result: its eigenvalues run from {:.2g} to {:.2g}", values.front(),
                     values.back());
}

}  // namespace infogeo::geometry
