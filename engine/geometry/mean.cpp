#include "engine/geometry/mean.hpp"

#include <fmt/format.h>

#include "engine/geometry/detail/pole.hpp"
#include "engine/geometry/detail/row_by_row.hpp"
#include "engine/geometry/manifolds.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// The largest is near 1, so that no sum overflows.
std::vector<double> read_weights(const AverageSettings& settings, const Items& points,
                                 const Runtime& runtime) {
  if (settings.weights.empty()) return {};
  const Items items(settings.weights, {.items = points.size()}, settings.arrays, runtime.ranks());
  items.pair_with(points, true);
  if (items.size() != points.size())
    throw InputError(fmt::format("{} has {} weights, but {} has {} points", items.array().name(),
                                 items.size(), points.array().name(), points.size()));
  if (const Shape& shape = items.array().batch_shape();
      shape.size() > 1 && !are_alike(shape, points.array().batch_shape()))
    throw InputError(fmt::format("{} has other axes than the batch of {}\nGive it those, or one.",
                                 items.array().name(), points.array().name()));
  std::vector<double> weights(items.size());
  items.read({0, items.size()}, weights.data());
  double largest = 0;
  for (Index item = 0; item < items.size(); ++item) {
    if (!std::isfinite(weights[item]) || weights[item] < 0)
      throw InputError(fmt::format("{} is {}, and a weight must be finite and not negative",
                                   items.name_of(item), weights[item]));
    largest = std::max(largest, weights[item]);
  }
  for (double& weight : weights) weight /= binade(largest);
  return weights;
}

template <class Real>
Means<Real> find_mean(const AverageSettings& settings, const Items& items, Manifold<Real>& manifold,
                      std::vector<BadItem>& bad, Runtime& runtime) {
  return mean_of(items, read_weights(settings, items, runtime), manifold,
                 {settings.mean, settings.arrays, settings.cache}, bad, runtime);
}

Attributes attributes_of(const MeanReport& report) {
  return {{"gradient_norm", report.gradient_norm},
          {"variance", report.variance},
          {"passes", report.iterations},
          {"converged", report.converged}};
}

template <class Real>
AverageResult write_mean(const AverageSettings& settings, const Items& items,
                         const std::vector<std::string>& paths, Manifold<Real>& manifold, Runtime& runtime) {
  ResultLayout layout{.parts = {{"result", element_of<Real>(), items.array().item_shape(), false}},
                      .attributes = provenance(settings, "mean", {items})};
  layout.parts[0].input_columns = items.array().column_names();
  if (settings.arrays.skips_bad_items())
    layout.parts.push_back({"status", Element::int32, {items.size()}, false});
  ResultStream stream(runtime, settings.output, paths, layout);
  std::vector<BadItem> bad;
  const Means<Real> mean = find_mean(settings, items, manifold, bad, runtime);
  stream.write("result", mean.points);
  if (settings.arrays.skips_bad_items()) stream.write_status("status", items.size(), bad);
  stream.finish(attributes_of(mean.reports[0]));
  return {{items.size(), std::ssize(bad), result_shape(layout), element_of<Real>()}, mean.reports[0]};
}

template <class Real>
AverageResult write_coordinates(const AverageSettings& settings, const std::vector<Items>& inputs,
                                const std::vector<std::string>& paths, Manifold<Real>& manifold,
                                Runtime& runtime) {
  const Items& items = inputs.front();
  ResultLayout layout = layout_for(items,
                                   {{"result", element_of<Real>(), {manifold.sizes().coordinates}},
                                    {"base", element_of<Real>(), items.array().item_shape(), false}},
                                   settings.arrays, provenance(settings, "tangent", {items}));
  layout.parts[1].input_columns = items.array().column_names();
  ResultStream stream(runtime, settings.output, paths, layout);
  AverageResult result;
  std::vector<Real> base(manifold.sizes().raw);
  HeldPoints<Real> prepared(manifold, runtime.device());
  if (settings.base.empty()) {
    std::vector<BadItem> bad;
    const Means<Real> mean = find_mean(settings, items, manifold, bad, runtime);
    base = mean.points;
    result.mean = mean.reports[0];
  } else {
    base = lone_point(inputs.back(), items, manifold, key("base"), runtime);
  }
  prepared.assign(base);
  const auto coordinates = manifold.coordinates_at(prepared.all().prepared.data);
  const auto kernel = [&](Index count, std::span<const Rows<const Real>> in, Rows<Real> out) {
    coordinates(count, in[0], out);
  };
  result.array = map_rows<Real>({{items}}, manifold, kernel, layout, stream, settings.arrays, runtime);
  stream.write("base", base);
  stream.finish(result.mean ? attributes_of(*result.mean) : Attributes{});
  return result;
}

}  // namespace

void AverageSettings::declare(SettingList& list) {
  list.argument("points", input, "An array of them");
  list.output(output, gives_coordinates ? "A row for each point, and the /base: .h5, .npy, .csv or .csv.gz"
                                        : "The mean: .h5, .npy, .csv or .csv.gz")
      .required();
  list.include(manifold);
  if (gives_coordinates)
    list.text("base", base, "ARRAY", "The point whose tangent space it is").by_default("the mean");
  list.text("weights", weights, "ARRAY", "Each point's weight in the mean").by_default("equal");
  list.include(mean);
  list.include(arrays);
  list.include(cache);
}

AverageResult average(const AverageSettings& settings, Runtime& runtime) {
  if (!settings.base.empty() && !settings.weights.empty())
    throw InputError(
        fmt::format("{} shape the mean, so they do not go with {}", key("weights"), key("base")));
  std::vector<Items> inputs;
  inputs.emplace_back(settings.input, point_form(settings.manifold), settings.arrays, runtime.ranks());
  if (!settings.base.empty())
    inputs.emplace_back(settings.base, point_form(settings.manifold), settings.arrays, runtime.ranks());
  const Items& items = inputs.front();
  const std::vector<std::string> paths = given({settings.input, settings.weights, settings.base});
  return in_precision(settings.arrays, inputs, [&]<class Real>(Real) {
    const auto manifold = open_manifold<Real>(settings.manifold, items.array(), runtime);
    AverageResult result = settings.gives_coordinates
                               ? write_coordinates<Real>(settings, inputs, paths, *manifold, runtime)
                               : write_mean<Real>(settings, items, paths, *manifold, runtime);
    result.array.residual = largest_on_ranks(manifold->residual(), runtime.ranks());
    return result;
  });
}

}  // namespace infogeo::geometry
