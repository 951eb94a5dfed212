#include "engine/geometry/manifolds.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "engine/geometry/gaussian/manifold.hpp"
#include "engine/geometry/shapes/manifold.hpp"
#include "engine/geometry/simplex/manifold.hpp"
#include "engine/geometry/spd/affine.hpp"
#include "engine/geometry/spd/log_euclidean.hpp"
#include "engine/geometry/spd/wasserstein.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {

namespace {

struct ManifoldKind {
  ArrayForm form;
  std::vector<std::string> metrics;  // none if it has just one
  std::vector<std::string> flags;    // of those that only some manifolds take
};

const std::map<std::string, ManifoldKind>& manifold_kinds() {
  const ArrayForm vectors{.item_rank = 1};
  const ArrayForm matrices{.item_rank = 2};
  const ArrayForm squares{.item_rank = 2, .square = true};
  static const std::map<std::string, ManifoldKind> kinds = {
      {"spd", {squares, {"affine", "fisher-rao", "log-euclidean", "wasserstein"}, {"ridge", "shrinkage"}}},
      {"gaussian", {matrices, {"fisher-rao", "wasserstein", "kl"}, {"ridge", "shrinkage"}}},
      {"simplex",
       {vectors,
        {"fisher-rao", "hellinger", "kl", "alpha", "chi-squared", "jensen-shannon", "total-variation"},
        {"ridge", "shrinkage", "normalise"}}},
      {"euclidean", {{.item_rank = 1, .flattens = true}, {}, {"item-axes"}}},
      {"sphere", {vectors, {}, {"normalise"}}},
      {"density", {vectors, {"fisher-rao"}, {"normalise", "span"}}},
      {"warp", {vectors, {}, {"normalise", "span"}}},
      {"so", {squares, {}, {"normalise"}}},
      {"stiefel", {matrices, {}, {"normalise"}}},
      {"grassmann", {matrices, {}, {"normalise"}}},
      {"kendall", {matrices, {}, {"closed"}}},
      {"curve", {matrices, {"elastic", "polygon"}, {"closed", "stretch", "bend"}}}};
  return kinds;
}

void check_metric(const ManifoldSettings& settings) {
  const std::vector<std::string>& known = manifold_kinds().at(settings.on).metrics;
  if (!settings.metric.empty() && std::ranges::count(known, settings.metric) == 0)
    throw InputError(fmt::format(
        "{} has no {}\nIt has {}.", key("on", settings.on), key("metric", settings.metric),
        known.empty() ? "one metric, so leave that out" : fmt::to_string(fmt::join(known, ", "))));
  if (settings.alpha && settings.metric != "alpha")
    throw InputError(fmt::format("{} needs {}", key("alpha"), key("metric", "alpha")));
}

void check_flag(const ManifoldSettings& settings, const std::string& flag, bool is_given) {
  std::vector<std::string> takers;
  for (const auto& [name, kind] : manifold_kinds()) {
    if (std::ranges::count(kind.flags, flag) > 0) takers.push_back(name);
  }
  if (is_given && std::ranges::count(takers, settings.on) == 0)
    throw InputError(fmt::format("{} needs {} {}", key(flag), key("on"), fmt::join(takers, " or ")));
}

}  // namespace

ArrayForm point_form(const ManifoldSettings& settings, bool row_by_row) {
  check_metric(settings);
  check_flag(settings, "ridge", settings.regularisation.ridge != 0);
  check_flag(settings, "shrinkage", settings.regularisation.shrinkage != 0);
  check_flag(settings, "normalise", settings.rows.normalise);
  check_flag(settings, "closed", settings.shapes.is_closed);
  check_flag(settings, "stretch", settings.shapes.stretch.has_value());
  check_flag(settings, "bend", settings.shapes.bend.has_value());
  check_flag(settings, "span", settings.shapes.span.has_value());
  check_flag(settings, "item-axes", settings.item_axes.has_value());
  ArrayForm form = manifold_kinds().at(settings.on).form;
  if (settings.item_axes) form.item_rank = static_cast<int>(*settings.item_axes);
  form.doubts_batch_axes = form.flattens && !settings.item_axes && !row_by_row;
  return form;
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
  if ((settings.on == "kendall" || settings.on == "curve") && example.batch_shape().empty() &&
      example.item_shape()[1] > 3)
    throw InputError(fmt::format(
        "{} could be one shape in {} dimensions, or a shape in each row\nGive an array of shapes x points x "
        "coordinates, even for one shape.",
        example.name(), example.item_shape()[1]));
  if (settings.on != "spd") return open_shapes<Real>(settings, example.item_shape(), example.name(), runtime);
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
