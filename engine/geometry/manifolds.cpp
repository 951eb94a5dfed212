#include "engine/geometry/manifolds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "engine/geometry/gaussian/manifold.hpp"
#include "engine/geometry/simplex/manifold.hpp"
#include "engine/geometry/spd/affine.hpp"
#include "engine/geometry/spd/log_euclidean.hpp"
#include "engine/geometry/spd/wasserstein.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

namespace {

void check_metric(const ManifoldSettings& settings) {
  const std::map<std::string, std::vector<std::string>> metrics = {
      {"spd", {"affine", "fisher-rao", "log-euclidean", "wasserstein"}},
      {"gaussian", {"fisher-rao", "wasserstein", "kl"}},
      {"simplex",
       {"fisher-rao", "hellinger", "kl", "alpha", "chi-squared", "jensen-shannon", "total-variation"}}};
  const std::vector<std::string>& known = metrics.at(settings.on);
  if (std::ranges::count(known, settings.metric_or_default()) == 0)
    throw InputError(fmt::format("--on {} has no --metric {}\nIt has {}.", settings.on, settings.metric,
                                 fmt::join(known, ", ")));
  if (settings.alpha && settings.metric != "alpha") throw InputError("--alpha needs --metric alpha");
  if (settings.rows.normalise && settings.on != "simplex") throw InputError("--normalise needs --on simplex");
}

}  // namespace

ArrayForm point_form(const ManifoldSettings& settings) {
  check_metric(settings);
  return {.item_rank = settings.on == "simplex" ? 1 : 2, .square = settings.on == "spd"};
}

int matrix_order(const ArrayReader& matrices) {
  const Index n = matrices.item_shape()[0];
  if (n < 1 || n > largest_matrix)
    throw InputError(fmt::format("{} has matrices of {} rows, and they may have 1 to {}", matrices.name(), n,
                                 largest_matrix));
  return static_cast<int>(n);
}

template <class Real>
std::unique_ptr<Manifold<Real>> open_manifold(const ManifoldSettings& settings, const ArrayReader& example,
                                              Runtime& runtime) {
  if (settings.on == "gaussian") return open_gaussians<Real>(settings, example, runtime);
  if (settings.on == "simplex") return open_simplex<Real>(settings, example, runtime);
  Device& device = runtime.device();
  const int n = matrix_order(example);
  const Regularisation cure = settings.regularisation;
  if (settings.metric == "log-euclidean") return std::make_unique<LogEuclideanMetric<Real>>(device, n, cure);
  if (settings.metric == "wasserstein") return std::make_unique<WassersteinMetric<Real>>(device, n, cure);
  return std::make_unique<AffineMetric<Real>>(device, n, cure,
                                              settings.metric == "fisher-rao" ? M_SQRT1_2 : 1);
}

template std::unique_ptr<Manifold<float>> open_manifold(const ManifoldSettings&, const ArrayReader&,
                                                        Runtime&);
template std::unique_ptr<Manifold<double>> open_manifold(const ManifoldSettings&, const ArrayReader&,
                                                         Runtime&);

}  // namespace infogeo::geometry
