#include "engine/geometry/operations.hpp"

#include "engine/geometry/detail/row_by_row.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/spd/wasserstein.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
ArrayResult run_operation_as(const OperationSettings& settings, const RowInputs& inputs, Runtime& runtime) {
  const Items leader = inputs.leader();
  const auto manifold = open_manifold<Real>(settings.manifold, leader.array(), runtime);
  const auto kernel = [&](Index count, std::span<const Rows<const Real>> in, Rows<Real> out) {
    switch (settings.operation) {
      case Operation::geodesic:
        return manifold->geodesic(count, in[0], in[1], static_cast<Real>(settings.at), out);
      case Operation::log:
        return manifold->log(count, in[0], in[1], out);
      case Operation::exp:
        return manifold->exp(count, in[0], in[1], out);
      case Operation::transport:
        return manifold->transport(count, in[0], in[1], in[2], out);
      case Operation::transport_map:
        return dynamic_cast<WassersteinMetric<Real>&>(*manifold).transport_map(count, in[0], in[1], out);
    }
  };
  const std::array names = {"geodesic", "log", "exp", "transport", "transport-map"};
  const ResultLayout layout =
      layout_for(leader, {{"result", element_of<Real>(), leader.array().item_shape()}}, settings.arrays,
                 provenance(settings, names.at(static_cast<int>(settings.operation)), inputs.all()));
  ResultStream stream(runtime, settings.output, paths_of(inputs.all()), layout);
  ArrayResult result = map_rows<Real>(inputs, *manifold, kernel, layout, stream, settings.arrays, runtime);
  stream.finish();
  result.residual = largest_on_ranks(manifold->residual(), runtime.ranks());
  return result;
}

}  // namespace

void OperationSettings::declare(SettingList& list) {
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
  if (operation == Operation::geodesic) list.real("at", at, {-1e6, 1e6}, "The time: 0 at 'from', 1 at 'to'");
  if (operation == Operation::transport_map) {
    manifold.on = "spd";
    manifold.metric = "wasserstein";
    list.include(manifold.regularisation);
  } else {
    list.include(manifold);
  }
  list.include(arrays);
}

ArrayResult run_operation(const OperationSettings& settings, Runtime& runtime) {
  const auto open = [&](const std::string& name) {
    return Items(name, point_form(settings.manifold, true), settings.arrays, runtime.ranks());
  };
  RowInputs inputs{{open(settings.first)}};
  if (settings.operation == Operation::exp) {
    inputs.vectors = open(settings.second).unmended();
  } else {
    inputs.points.push_back(open(settings.second));
  }
  if (settings.operation == Operation::transport) inputs.vectors = open(settings.third).unmended();
  return in_precision(settings.arrays, inputs.all(),
                      [&]<class Real>(Real) { return run_operation_as<Real>(settings, inputs, runtime); });
}

}  // namespace infogeo::geometry
