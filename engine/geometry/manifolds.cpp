#include "engine/geometry/manifolds.hpp"

#include <fmt/format.h>

#include "engine/geometry/spd/affine.hpp"
#include "engine/geometry/spd/log_euclidean.hpp"
#include "engine/geometry/spd/wasserstein.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

ArrayForm point_form(const ManifoldSettings& /*settings*/) { return {.item_rank = 2, .square = true}; }

int matrix_order(const ArrayReader& matrices) {
  const Index n = matrices.item_shape()[0];
  if (n < 1 || n > largest_matrix)
    throw InputError(fmt::format("{} has matrices of {} rows, and they may have 1 to {}", matrices.name(), n,
                                 largest_matrix));
  return static_cast<int>(n);
}

template <class Real>
std::unique_ptr<Manifold<Real>> open_manifold(const ManifoldSettings& settings, const ArrayReader& example,
                                              Device& device) {
  const int n = matrix_order(example);
  const Regularisation cure = settings.regularisation;
  if (settings.metric == "log-euclidean") return std::make_unique<LogEuclideanMetric<Real>>(device, n, cure);
  if (settings.metric == "wasserstein") return std::make_unique<WassersteinMetric<Real>>(device, n, cure);
  return std::make_unique<AffineMetric<Real>>(device, n, cure,
                                              settings.metric == "fisher-rao" ? M_SQRT1_2 : 1);
}

template std::unique_ptr<Manifold<float>> open_manifold(const ManifoldSettings&, const ArrayReader&, Device&);
template std::unique_ptr<Manifold<double>> open_manifold(const ManifoldSettings&, const ArrayReader&,
                                                         Device&);

}  // namespace infogeo::geometry
