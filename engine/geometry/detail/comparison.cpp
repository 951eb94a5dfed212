#include "engine/geometry/detail/comparison.hpp"

#include <fmt/format.h>

#include "engine/geometry/detail/neighbours.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
ArrayResult row_distances(const Comparison& settings, const RowInputs& inputs, Manifold<Real>& manifold,
                          Runtime& runtime) {
  const ResultLayout layout =
      layout_for(inputs.leader(), {{"result", element_of<Real>()}}, settings.arrays, settings.attributes);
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
ArrayResult cross_distances(const Comparison& settings, const RowInputs& inputs, Manifold<Real>& manifold,
                            Runtime& runtime) {
  Points<Real> queries(inputs.points[0], manifold, runtime);
  Points<Real> candidates(inputs.points[1], manifold, runtime);
  const Index width = settings.pairing.nearest.value_or(candidates.size());
  std::vector<ResultPart> parts = {{"result", element_of<Real>(), {width}}};
  if (settings.pairing.nearest) parts.push_back({"indices", Element::int64, {width}});
  ResultLayout layout = layout_for(queries.items(), parts, settings.arrays, settings.attributes);
  if (settings.arrays.skips_bad_items())
    layout.parts.push_back({"second_status", Element::int32, {candidates.size()}, false});
  ResultStream stream(runtime, settings.output, paths_of(inputs.all()), layout);

  queries.check(settings.arrays);
  runtime.ranks().on_each([&] { candidates.keep({0, candidates.size()}, settings.cache); });
  const std::vector<BadItem> bad = candidates.check(settings.arrays);
  if (const Index good = candidates.size() - std::ssize(bad); good < settings.pairing.nearest.value_or(1)) {
    throw InputError(fmt::format("{} has {} usable points, and {} or more are needed",
                                 candidates.items().array().name(), good,
                                 settings.pairing.nearest.value_or(1)));
  }

  TiledDistances<Real> tiles(manifold, runtime);
  const bool on_host = settings.pairing.nearest || !bad.empty();
  ItemResults<Real> results(stream, width, settings.arrays, runtime, on_host);
  stream.for_batches(
      "measuring", queries.size(), std::min(queries.batch(), tiles.queries_for(candidates.size(), width)),
      [&](Turn turn) {
        const PointBatch<Real> batch = queries.load(turn);
        const Rows<Real> out = results.start(turn.now);
        results.judge(batch.statuses,
                      [&](Index item, Status status) { return queries.complaint(item, status); });
        const auto fill_bad_columns = [&](Real value) {
          for (Index row = 0; row < turn.now.size(); ++row) {
            for (const BadItem& column : bad) results.on_host()[row * width + column.item] = value;
          }
        };
        Neighbours<Real> found;
        if (settings.pairing.nearest) {
          found = tiles.nearest(batch, candidates, width);
          std::ranges::copy(found.distances, results.on_host().begin());
        } else {
          tiles.all(batch, candidates, out);
          results.fetch();
          fill_bad_columns(0);  // or they would spoil their rows
        }
        results.judge_distances(manifold.traits().may_be_infinite, [&](Index item, Status /*status*/) {
          return fmt::format("a distance from {} is out of range: it {}", queries.items().name_of(item),
                             manifold.traits().failure);
        });
        results.finish();
        if (!settings.pairing.nearest) return fill_bad_columns(NAN);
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

template <class Real>
ArrayResult compare(const Comparison& settings, const RowInputs& inputs, Manifold<Real>& manifold,
                    Runtime& runtime) {
  const Pairing& pairing = settings.pairing;
  if (pairing.pairwise && pairing.nearest)
    throw InputError(fmt::format("{} and {} do not go together", key("pairwise"), key("nearest")));
  ArrayResult result =
      (pairing.pairwise || pairing.nearest ? cross_distances<Real> : row_distances<Real>)(settings, inputs,
                                                                                          manifold, runtime);
  result.residual = largest_on_ranks(manifold.residual(), runtime.ranks());
  return result;
}

template ArrayResult compare(const Comparison&, const RowInputs&, Manifold<float>&, Runtime&);
template ArrayResult compare(const Comparison&, const RowInputs&, Manifold<double>&, Runtime&);

}  // namespace infogeo::geometry
