// The `manifold` commands for means, distances and the operations that go row by row.

#include "drivers/commands/array_report.hpp"
#include "drivers/commands/geometry/commands.hpp"
#include "drivers/commands/geometry/options.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/mean.hpp"
#include "engine/geometry/operations.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

using namespace geometry;

struct AverageSettings {
  bool gives_coordinates = false;  // for `tangent`
  Source input;
  Source weights;
  Source base;
  Sink output;
  ManifoldSettings manifold;
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list) {
    list.argument("points", input, "An array of them");
    list.output(output, gives_coordinates ? "A row for each point, and the /base: .h5, .npy, .csv or .csv.gz"
                                          : "The mean: .h5, .npy, .csv or .csv.gz")
        .required();
    list.include(manifold);
    if (gives_coordinates)
      list.input("base", base, "ARRAY", "The point whose tangent space it is").by_default("the mean");
    list.input("weights", weights, "ARRAY", "Each point's weight in the mean").by_default("equal");
    list.include(mean);
    list.include(arrays);
    list.include(cache);
  }
};

template <class Real>
Means<Real> find_mean(const AverageSettings& settings, const Items& items, Manifold<Real>& manifold,
                      std::vector<BadItem>& bad, Runtime& runtime) {
  return mean_of(items, read_weights(settings.weights, items, settings.arrays, runtime.ranks()), manifold,
                 {settings.mean, settings.arrays, settings.cache}, bad, runtime);
}

struct Average {
  ArrayResult array;
  std::optional<MeanReport> mean;  // unless a base was given
};

Attributes attributes_of(const MeanReport& report) {
  return {{"gradient_norm", report.gradient_norm},
          {"variance", report.variance},
          {"passes", report.iterations},
          {"converged", report.converged}};
}

template <class Real>
Average write_mean(const AverageSettings& settings, const Items& items, Manifold<Real>& manifold,
                   Runtime& runtime) {
  ResultLayout layout{.parts = {{"result", element_of<Real>(), items.array().item_shape(), false}},
                      .attributes = provenance(settings, "mean", {items})};
  layout.parts[0].input_columns = items.array().column_names();
  if (settings.arrays.skips_bad_items())
    layout.parts.push_back({"status", Element::int32, {items.size()}, false});
  ResultStream stream(runtime, settings.output, {settings.input, settings.weights, settings.base}, layout);
  std::vector<BadItem> bad;
  const Means<Real> mean = find_mean(settings, items, manifold, bad, runtime);
  stream.write("result", mean.points);
  if (settings.arrays.skips_bad_items()) stream.write_status("status", items.size(), bad);
  stream.finish(attributes_of(mean.reports[0]));
  return {{items.size(), std::ssize(bad), result_shape(layout), element_of<Real>()}, mean.reports[0]};
}

template <class Real>
Average write_coordinates(const AverageSettings& settings, const std::vector<Items>& inputs,
                          Manifold<Real>& manifold, Runtime& runtime) {
  const Items& items = inputs.front();
  ResultLayout layout = layout_for(items,
                                   {{"result", element_of<Real>(), {manifold.sizes().coordinates}},
                                    {"base", element_of<Real>(), items.array().item_shape(), false}},
                                   settings.arrays, provenance(settings, "tangent", {items}));
  layout.parts[1].input_columns = items.array().column_names();
  ResultStream stream(runtime, settings.output, {settings.input, settings.weights, settings.base}, layout);
  Average result;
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

Report average(const AverageSettings& settings, Runtime& runtime) {
  if (!settings.base.empty() && !settings.weights.empty())
    throw input_error("{} shape the mean, so they do not go with {}", key("weights"), key("base"));
  std::vector<Items> inputs;
  inputs.emplace_back(settings.input, point_form(settings.manifold), settings.arrays, runtime.ranks());
  if (!settings.base.empty())
    inputs.emplace_back(settings.base, point_form(settings.manifold), settings.arrays, runtime.ranks());
  const Items& items = inputs.front();
  return in_precision(settings.arrays, inputs, [&]<class Real>(Real) {
    const auto manifold = open_manifold<Real>(settings.manifold, items.array(), runtime);
    Average result = settings.gives_coordinates
                         ? write_coordinates<Real>(settings, inputs, *manifold, runtime)
                         : write_mean<Real>(settings, items, *manifold, runtime);
    result.array.residual = largest_on_ranks(manifold->residual(), runtime.ranks());
    Report report = describe_array(result.array, settings.output, runtime);
    if (result.mean) describe_mean(*result.mean, report);
    return report;
  });
}

struct DistanceSettings {
  Source first;
  Source second;
  Pairing pairing;
  Sink output;
  ManifoldSettings manifold;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list) {
    list.argument("first", first, "Points");
    list.argument("second", second,
                  "Points: as many, or one for all, or with --pairwise or --nearest any number");
    list.output(output, "The distances: .h5, .npy, .csv or .csv.gz").required();
    list.include(manifold);
    list.include(pairing);
    list.include(arrays);
    list.include(cache);
  }
};

ArrayResult measure_distances(const DistanceSettings& settings, Runtime& runtime) {
  RowInputs inputs;
  for (const Source& source : {settings.first, settings.second})
    inputs.points.emplace_back(
        source, point_form(settings.manifold, !settings.pairing.pairwise && !settings.pairing.nearest),
        settings.arrays, runtime.ranks());
  inputs.points[0].require_like(inputs.points[1]);
  return in_precision(settings.arrays, inputs.points, [&]<class Real>(Real) {
    const Items& example = inputs.points[inputs.points[0].array().batch_shape().empty() ? 1 : 0];
    const auto manifold = open_manifold<Real>(settings.manifold, example.array(), runtime);
    return compare({settings.pairing, settings.output, settings.arrays, settings.cache,
                    provenance(settings, "distance", inputs.all())},
                   inputs, *manifold, runtime);
  });
}

struct OperationSettings {
  Operation operation = Operation::geodesic;
  Source first;
  Source second;
  Source third;
  double at = 0.5;
  Sink output;
  ManifoldSettings manifold;
  ArraySettings arrays;

  void declare(SettingList& list) {
    if (operation == Operation::log || operation == Operation::exp) {
      list.argument("base", first, "Points, or one for all");
      operation == Operation::log ? list.argument("points", second, "Where the vectors lead")
                                  : list.argument("vectors", second, "Tangent at the base");
    } else {
      list.argument("from", first, "Points, or one for all");
      list.argument("to", second, "Points, or one for all");
    }
    if (operation == Operation::transport) list.argument("vectors", third, "Tangent at 'from'");
    list.output(output, "The results: .h5, .npy, .csv or .csv.gz").required();
    if (operation == Operation::geodesic)
      list.real("at", at, {-1e6, 1e6}, "The time: 0 at 'from', 1 at 'to'");
    if (operation == Operation::transport_map) {
      list.include(manifold.regularisation);
    } else {
      list.include(manifold);
    }
    list.include(arrays);
  }
};

ArrayResult run_operation(const OperationSettings& settings, Runtime& runtime) {
  const auto open = [&](const Source& source) {
    return Items(source, point_form(settings.manifold, true), settings.arrays, runtime.ranks());
  };
  RowInputs inputs{{open(settings.first)}};
  if (settings.operation == Operation::exp) {
    inputs.vectors = open(settings.second).unregularised();
  } else {
    inputs.points.push_back(open(settings.second));
  }
  if (settings.operation == Operation::transport) inputs.vectors = open(settings.third).unregularised();
  return in_precision(settings.arrays, inputs.all(), [&]<class Real>(Real) {
    const Items leader = inputs.leader();
    const auto manifold = open_manifold<Real>(settings.manifold, leader.array(), runtime);
    const ResultLayout layout =
        layout_for(leader, {{"result", element_of<Real>(), leader.array().item_shape()}}, settings.arrays,
                   provenance(settings, name_of(settings.operation), inputs.all()));
    ResultStream stream(runtime, settings.output, sources_of(inputs.all()), layout);
    const RowKernel<Real> kernel = kernel_of(settings.operation, static_cast<Real>(settings.at), *manifold);
    ArrayResult result = map_rows(inputs, *manifold, kernel, layout, stream, settings.arrays, runtime);
    stream.finish();
    result.residual = largest_on_ranks(manifold->residual(), runtime.ranks());
    return result;
  });
}

}  // namespace

Command transport_map_command() {
  return make_command("spd transport-map",
                      "The optimal-transport map between centred Gaussians: the T with T A T = B",
                      "cov.h5 sqrt.h5 -o maps.h5", write_array<OperationSettings, run_operation>,
                      {.operation = Operation::transport_map,
                       .manifold = {.on = choice_named<ManifoldId>("spd"), .metric = Metric::wasserstein}});
}

std::vector<Command> manifold_commands() {
  const auto operation = [](Operation which, const char* summary, const char* example) {
    return make_command(fmt::format("manifold {}", which), summary, example,
                        write_array<OperationSettings, run_operation>, {.operation = which});
  };
  std::vector<Command> commands = {
      make_command("manifold mean", "The weighted Karcher mean of points", "cov.h5 --on spd -o mean.h5",
                   average),
      make_command("manifold distance", "Distances: row by row, all with all, or to the nearest",
                   "cov.h5 cov.h5 --on spd --nearest 3 -o nearest.csv",
                   write_array<DistanceSettings, measure_distances>),
      operation(Operation::geodesic, "A point on the geodesic between two others",
                "mean.h5 cov.h5 --at 0.5 --on spd -o halfway.h5"),
      operation(Operation::log, "The tangent vector that leads from a base to a point",
                "mean.h5 cov.h5 --on spd -o vectors.h5"),
      operation(Operation::exp, "The point that a tangent vector leads to",
                "mean.h5 vectors.h5 --on spd -o points.h5"),
      operation(Operation::transport, "Parallel transport of tangent vectors along a geodesic",
                "mean.h5 cov.h5 vectors.h5 --on spd -o moved.h5"),
      make_command("manifold tangent", "Points as feature vectors, in the tangent space at their mean",
                   "cov.h5 --on spd -o features.csv", average, {.gives_coordinates = true}),
  };
  std::ranges::move(manifold_learning_commands(), std::back_inserter(commands));
  return commands;
}

}  // namespace infogeo::drivers
