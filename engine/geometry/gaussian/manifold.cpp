#include "engine/geometry/gaussian/manifold.hpp"

#include <fmt/format.h>

#include "engine/geometry/gaussian/fisher_rao.hpp"
#include "engine/geometry/gaussian/wasserstein.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

template <class Real>
std::unique_ptr<Manifold<Real>> open_gaussians(const ManifoldSettings& settings, const ArrayReader& example,
                                               Runtime& runtime) {
  const int d = gaussian_order(example);
  const Regularisation cure = settings.regularisation;
  if (settings.metric == "kl") return std::make_unique<GaussianDivergence<Real>>(runtime.device(), d, cure);
  if (settings.metric == "wasserstein")
    return std::make_unique<GaussianWasserstein<Real>>(runtime.device(), d, cure);
  constexpr int most_for_a_gpus_thread = 64;
  if (d > most_for_a_gpus_thread && !runtime.device().is_host())
    throw InputError(
        fmt::format("{} has Gaussians of {} dimensions, and a GPU finds geodesics in up to {}\nUse {}.",
                    example.name(), d, most_for_a_gpus_thread, key("device", "cpu")));
  return std::make_unique<GaussianFisherRao<Real>>(runtime, d, cure);
}

template std::unique_ptr<Manifold<float>> open_gaussians(const ManifoldSettings&, const ArrayReader&,
                                                         Runtime&);
template std::unique_ptr<Manifold<double>> open_gaussians(const ManifoldSettings&, const ArrayReader&,
                                                          Runtime&);

}  // namespace infogeo::geometry
