#include "engine/geometry/distance.hpp"

#include <fmt/format.h>

#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/detail/row_by_row.hpp"
#include "engine/geometry/manifolds.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
ArrayResult row_distances(const DistanceSettings& settings, const RowInputs& inputs, Manifold<Real>& manifold,
                          Runtime& runtime) {
  const ResultLayout layout = layout_for(inputs.leader(), {{"result", element_of<Real>()}}, settings.arrays,
                                         provenance(settings, "distance", inputs.all()));
  ResultStream stream(runtime, settings.output, paths_of(inputs.all()), layout);
  const auto kernel = [&](Index count, std::span<const Rows<const Real>> in, Rows<Real> out) {
    manifold.distances({in[0], in[1], count}, out.data);
  };
  ArrayResult result = map_rows<Real>(inputs, manifold, kernel, layout, stream, settings.arrays, runtime);
  stream.finish();
  return result;
}

/// Each rank takes some of the first array against all of the second.
template <class Real>
ArrayResult cross_distances(const DistanceSettings& settings, const RowInputs& inputs,
                            Manifold<Real>& manifold, Runtime& runtime) {
  Points<Real> queries(inputs.points[0], manifold, runtime);
  Points<Real> candidates(inputs.points[1], manifold, runtime);
  const Index width = settings.nearest.value_or(candidates.size());
  std::vector<ResultPart> parts = {{"result", element_of<Real>(), {width}}};
  if (settings.nearest) parts.push_back({"indices", Element::int64, {width}});
  ResultLayout layout =
      layout_for(queries.items(), parts, settings.arrays, provenance(settings, "distance", inputs.all()));
  if (settings.arrays.skips_bad_items())
    layout.parts.push_back({"second_status", Element::int32, {candidates.size()}, false});
  ResultStream stream(runtime, settings.output, paths_of(inputs.all()), layout);

  queries.check(settings.arrays);
  runtime.ranks().on_each([&] { candidates.keep({0, candidates.size()}, settings.cache); });
  const std::vector<BadItem> bad = candidates.check(settings.arrays);
  if (const Index good = candidates.size() - std::ssize(bad); good < settings.nearest.value_or(1)) {
    throw InputError(fmt::format("{} has {} usable points, and {} or more are needed",
                                 candidates.items().array().name(), good, settings.nearest.value_or(1)));
  }

  TiledDistances<Real> tiles(manifold, runtime);
  const bool on_host = settings.nearest || !bad.empty();
  ItemResults<Real> results(stream, width, settings.arrays, runtime, on_host);
  stream.for_batches(
      "measuring", queries.size(), std::min(queries.batch(), tiles.queries_for(candidates.size(), width)),
      [&](Turn turn) {
        const PointBatch<Real> batch = queries.load(turn);
        const Rows<Real> out = results.start(turn.now);
        results.judge(batch.verdicts,
                      [&](Index item, Verdict verdict) { return queries.complaint(item, verdict); });
        const auto fill_bad_columns = [&](Real value) {
          for (Index row = 0; row < turn.now.size(); ++row) {
            for (const BadItem& column : bad) results.on_host()[row * width + column.item] = value;
          }
        };
        Neighbours<Real> found;
        if (settings.nearest) {
          found = tiles.nearest(batch, candidates, width);
          std::ranges::copy(found.distances, results.on_host().begin());
        } else {
          tiles.all(batch, candidates, out);
          results.fetch();
          fill_bad_columns(0);  // or they would spoil their rows
        }
        results.judge_values([&](Index item, Verdict /*verdict*/) {
          return "a distance from " + queries.items().name_of(item) + " is out of range";
        });
        results.finish();
        if (!settings.nearest) return fill_bad_columns(NAN);
        for (Index row = 0; row < turn.now.size(); ++row) {
          if (!results.is_fine(turn.now.first + row)) std::fill_n(&found.indices[row * width], width, -1);
        }
        std::ranges::copy(found.indices,
                          stream.stage<std::int64_t>("indices", std::ssize(found.indices)).begin());
      });
  if (settings.arrays.skips_bad_items()) stream.write_status("second_status", candidates.size(), bad);
  stream.finish();
  if (!bad.empty())
    runtime.warn(fmt::format("{} of the points of {} are bad; /second_status marks them", bad.size(),
                             candidates.items().array().name()));
  return results.report(queries.size(), layout);
}

}  // namespace

void DistanceSettings::declare(SettingList& list) {
  list.argument("first", first, "Points");
  list.argument("second", second,
                "Points: as many, or one for all, or with --pairwise or --nearest any number");
  list.output(output, "The distances: .h5, .npy, .csv or .csv.gz").required();
  manifold.declare(list);
  list.flag("pairwise", pairwise, "From each of the first to each of the second");
  list.integer("nearest", nearest, {1, 1 << 20},
               "From each of the first to this many of the second, with their /indices")
      .by_default("row by row");
  arrays.declare(list);
  cache.declare(list);
}

ArrayResult measure_distances(const DistanceSettings& settings, Runtime& runtime) {
  if (settings.pairwise && settings.nearest) throw InputError("--pairwise and --nearest do not go together");
  RowInputs inputs;
  for (const std::string& name : {settings.first, settings.second})
    inputs.points.emplace_back(name, point_form(settings.manifold), settings.arrays, runtime.ranks());
  inputs.points[0].require_like(inputs.points[1]);
  return in_precision(settings.arrays, inputs.points, [&]<class Real>(Real) {
    const auto manifold = open_manifold<Real>(settings.manifold, inputs.points[0].array(), runtime.device());
    return (settings.pairwise || settings.nearest
                ? cross_distances<Real>
                : row_distances<Real>)(settings, inputs, *manifold, runtime);
  });
}

}  // namespace infogeo::geometry
