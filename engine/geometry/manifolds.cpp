#include "engine/geometry/manifolds.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "engine/geometry/shapes/catalogue.hpp"
#include "engine/geometry/spd/affine.hpp"
#include "engine/geometry/spd/log_euclidean.hpp"
#include "engine/geometry/spd/wasserstein.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::geometry {
namespace {

AnyManifold open_spd(const ManifoldRequest& request) {
  Device& device = request.runtime.device();
  const int n = matrix_order(request.example);
  const std::optional<Metric> metric = request.settings.metric;
  const Regularisation regularisation = request.settings.regularisation;
  if (metric == Metric::log_euclidean) return request.make<LogEuclideanMetric>(device, n, regularisation);
  if (metric == Metric::wasserstein) return request.make<WassersteinMetric>(device, n, regularisation);
  return request.make<AffineMetric>(device, n, regularisation, metric == Metric::fisher_rao ? M_SQRT1_2 : 1);
}

const ManifoldKind& kind_of(const ManifoldSettings& settings) {
  return manifold_kinds().at(static_cast<std::size_t>(settings.on.value()));
}

void check_metric(const ManifoldSettings& settings) {
  const ManifoldKind& kind = kind_of(settings);
  if (settings.metric && std::ranges::count(kind.metrics, *settings.metric) == 0)
    throw input_error("{} has no {}\nIt has {}.", key("on", kind.name),
                      key("metric", name_of(*settings.metric)),
                      kind.metrics.empty() ? "one metric, so leave that out"
                                           : fmt::format("{}", fmt::join(kind.metrics, ", ")));
  if (settings.alpha && settings.metric != Metric::alpha)
    throw input_error("{} needs {}", key("alpha"), key("metric", "alpha"));
}

void check_setting(const ManifoldSettings& settings, const std::string& name, bool is_given) {
  if (!is_given || std::ranges::count(kind_of(settings).keys, name) > 0) return;
  std::vector<std::string> takers;
  for (const ManifoldKind& kind : manifold_kinds()) {
    if (std::ranges::count(kind.keys, name) > 0) takers.emplace_back(kind.name);
  }
  std::ranges::sort(takers);
  takers[0] = key("on", takers[0]);
  throw input_error("{} needs {}", key(name), fmt::join(takers, " or "));
}

}  // namespace

const std::vector<ManifoldKind>& manifold_kinds() {
  using enum Metric;
  static const ArrayForm vectors{.item_rank = 1};
  static const ArrayForm matrices{.item_rank = 2};
  static const ArrayForm squares{.item_rank = 2, .square = true};
  static const std::vector<ManifoldKind> kinds = {
      {"spd", open_spd, squares, {"ridge", "shrinkage"}, {affine, fisher_rao, log_euclidean, wasserstein}},
      {"gaussian", open_gaussians, matrices, {"ridge", "shrinkage"}, {fisher_rao, wasserstein, kl}},
      {"simplex",
       open_simplex,
       vectors,
       {"ridge", "shrinkage", "normalise"},
       {fisher_rao, hellinger, kl, alpha, chi_squared, jensen_shannon, total_variation}},
      {"sphere", open_sphere, vectors, {"normalise"}},
      {"so", open_rotations, squares, {"normalise"}},
      {"stiefel", open_stiefel, matrices, {"normalise"}},
      {"grassmann", open_grassmann, matrices, {"normalise"}},
      {"kendall", open_kendall, matrices, {"closed"}},
      {"curve", open_curves, matrices, {"closed", "stretch", "bend"}, {elastic, polygon}},
      {"density", open_densities, vectors, {"normalise", "span"}, {fisher_rao}},
      {"warp", open_warps, vectors, {"normalise", "span"}},
      {"euclidean", open_euclidean, {.item_rank = 1, .flattens = true}, {"item-axes"}},
  };
  return kinds;
}

const std::vector<const char*>& names_of(ManifoldId /*unused*/) {
  static const std::vector<const char*> names = [] {
    std::vector<const char*> all;
    for (const ManifoldKind& kind : manifold_kinds()) all.push_back(kind.name);
    return all;
  }();
  return names;
}

std::optional<Metric> ManifoldSettings::metric_or_default() const {
  return metric || !on ? metric : kind_of(*this).default_metric();
}

ArrayForm point_form(const ManifoldSettings& settings, bool row_by_row) {
  check_metric(settings);
  check_setting(settings, "ridge", settings.regularisation.ridge != 0);
  check_setting(settings, "shrinkage", settings.regularisation.shrinkage != 0);
  check_setting(settings, "normalise", settings.rows.normalise);
  check_setting(settings, "closed", settings.shapes.is_closed);
  check_setting(settings, "stretch", settings.shapes.stretch.has_value());
  check_setting(settings, "bend", settings.shapes.bend.has_value());
  check_setting(settings, "span", settings.shapes.span.has_value());
  check_setting(settings, "item-axes", settings.item_axes.has_value());
  ArrayForm form = kind_of(settings).form;
  if (settings.item_axes) form.item_rank = static_cast<int>(*settings.item_axes);
  form.refuses_several_batch_axes = form.flattens && !settings.item_axes && !row_by_row;
  return form;
}

int matrix_order(const ArrayReader& matrices) {
  const Index n = matrices.item_shape()[0];
  if (n < 1 || n > largest_matrix)
    throw input_error("{} has matrices of {} rows, and they may have 1 to {}", matrices.name(), n,
                      largest_matrix);
  return static_cast<int>(n);
}

template <class Real>
std::unique_ptr<Manifold<Real>> open_manifold(const ManifoldSettings& settings, const ArrayReader& example,
                                              Runtime& runtime) {
  return std::get<std::unique_ptr<Manifold<Real>>>(
      kind_of(settings).open({settings, example, element_of<Real>(), runtime}));
}

template std::unique_ptr<Manifold<float>> open_manifold(const ManifoldSettings&, const ArrayReader&,
                                                        Runtime&);
template std::unique_ptr<Manifold<double>> open_manifold(const ManifoldSettings&, const ArrayReader&,
                                                         Runtime&);

}  // namespace infogeo::geometry
