#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "drivers/library/callers_place.hpp"
#include "engine/geometry/spd/affine_mean.hpp"
#include "infogeo/spd.hpp"
#include "kernels/core/error.hpp"
#include "kernels/spd.hpp"

namespace infogeo::spd {
namespace {

template <class Real>
void check_mean(View<const Real, 3> a, View<Real, 2> out, const MeanOptions& options) {
  const auto require = [](bool holds, const std::string& reason) {
    if (!holds) throw InputError("spd::mean: " + reason);
  };
  const auto [count, n, columns] = a.extents;
  require(count >= 0 && n == columns && n >= 1 && n <= largest_matrix && out.extents[0] == n &&
              out.extents[1] == n,
          fmt::format("a has the shape [{}], and out [{}]", fmt::join(a.extents, ", "),
                      fmt::join(out.extents, ", ")));
  require(out.data != nullptr && (count == 0 || a.data != nullptr), "a or out has no memory");
  require(options.weights.empty() || std::ssize(options.weights) == count,
          fmt::format("there are {} weights for {} matrices", options.weights.size(), count));
  require(
      std::ranges::all_of(options.weights,
                          [](double weight) { return weight == 0 || (weight > 1e-100 && weight < 1e100); }),
      "each weight must be 0, or from 1e-100 to 1e100");
  const double tolerance = options.tolerance.value_or(0);
  require(tolerance >= 0 && tolerance <= 1 && options.max_iterations >= 1,
          "the tolerance must be from 0 to 1, and max_iterations at least 1");
}

}  // namespace

template <class Real>
MeanResult mean(Device& device, Matrices<Real> a, View<Real, 2> out, const MeanOptions& options) {
  library::CallersPlace place(device, options.communicator,
                              fmt::format("mean {} {} {} {}", a.extents[1], sizeof(Real),
                                          options.tolerance.value_or(-1), options.max_iterations));
  const Ranks& ranks = place.runtime().ranks();
  ranks.on_each([&] { check_mean(a, out, options); });
  const geometry::MeanReport report = place.run([&] {
    return geometry::affine_mean<Real>(a, options.weights, {options.tolerance, options.max_iterations}, out,
                                       place.runtime());
  });
  return {report.variance, report.gradient_norm, report.iterations};
}

template MeanResult mean(Device&, Matrices<float>, View<float, 2>, const MeanOptions&);
template MeanResult mean(Device&, Matrices<double>, View<double, 2>, const MeanOptions&);

}  // namespace infogeo::spd
