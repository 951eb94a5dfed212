#include "engine/geometry/operations.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <deque>

#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/spd/wasserstein.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
ArrayResult row_distances(const Comparison& settings, const RowInputs& inputs, Manifold<Real>& manifold,
                          Runtime& runtime) {
  const ResultLayout layout =
      layout_for(inputs.leader(), {{"result", element_of<Real>()}}, settings.arrays, settings.attributes);
  ResultStream stream(runtime, settings.output, sources_of(inputs.all()), layout);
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
  ResultStream stream(runtime, settings.output, sources_of(inputs.all()), layout);

  queries.check(settings.arrays);
  runtime.ranks().on_each([&] { candidates.keep({0, candidates.size()}, settings.cache); });
  const std::vector<BadItem> bad = candidates.check(settings.arrays);
  if (const Index good = candidates.size() - std::ssize(bad); good < settings.pairing.nearest.value_or(1)) {
    throw input_error("{} has {} usable points, and {} or more are needed", candidates.items().array().name(),
                      good, settings.pairing.nearest.value_or(1));
  }

  TiledDistances<Real> tiles(manifold, runtime);
  const bool on_host = settings.pairing.nearest || !bad.empty();
  ItemResults<Real> results(stream, width, settings.arrays, runtime, on_host);
  stream.for_batches(
      "measuring", queries.size(), std::min(queries.batch(), tiles.queries_for(candidates.size(), width)),
      [&](BatchRanges turn) {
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

std::vector<Items> RowInputs::all() const {
  std::vector<Items> arrays = points;
  if (vectors) arrays.push_back(*vectors);
  return arrays;
}

Items RowInputs::leader() const {
  for (const Items& items : all()) points.front().require_like(items);
  return leader_of(all());
}

std::optional<double> largest_on_ranks(std::optional<double> value, const Ranks& ranks) {
  if (!value) return value;
  auto bits = std::bit_cast<std::int64_t>(*value);
  ranks.max({&bits, 1});
  return std::bit_cast<double>(bits);
}

template <class Real>
RowKernel<Real> kernel_of(Operation operation, Real time, Manifold<Real>& manifold) {
  return [operation, time, &manifold](Index count, std::span<const Rows<const Real>> in, Rows<Real> out) {
    switch (operation) {
      case Operation::geodesic:
        return manifold.geodesic(count, in[0], in[1], time, out);
      case Operation::log:
        return manifold.log(count, in[0], in[1], out);
      case Operation::exp:
        return manifold.exp(count, in[0], in[1], out);
      case Operation::transport:
        return manifold.transport(count, in[0], in[1], in[2], out);
      case Operation::transport_map:
        return dynamic_cast<WassersteinMetric<Real>&>(manifold).transport_map(count, in[0], in[1], out);
    }
  };
}

template RowKernel<float> kernel_of(Operation, float, Manifold<float>&);
template RowKernel<double> kernel_of(Operation, double, Manifold<double>&);

template <class Real>
ArrayResult map_rows(const RowInputs& inputs, Manifold<Real>& manifold, const RowKernel<Real>& kernel,
                     const ResultLayout& layout, ResultStream& stream, const ArraySettings& settings,
                     Runtime& runtime) {
  const Index count = inputs.leader().size();
  std::deque<Points<Real>> arrays;
  for (const Items& items : inputs.points) {
    arrays.emplace_back(items, manifold, runtime);
    if (items.size() == 1) arrays.back().keep({0, 1}, {});
  }
  std::optional<Feed<Real>> vectors;
  if (inputs.vectors) vectors.emplace(*inputs.vectors, runtime.device());
  const Shape& shape = layout.parts.front().shape;
  ItemResults<Real> results(stream, std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies()),
                            settings, runtime);

  const auto no_result = [&](Index row, Status /*status*/) {
    std::vector<std::string> names;
    for (const Items& items : inputs.all()) names.push_back(items.name_of(items.size() == 1 ? 0 : row));
    return fmt::format("the result for {} {}", fmt::join(names, " and "), manifold.traits().failure);
  };
  stream.for_batches("computing", count, arrays.front().batch(), [&](BatchRanges turn) {
    const Rows<Real> out = results.start(turn.now);
    std::vector<Rows<const Real>> rows;
    const auto turn_of = [&](const Items& items) {
      return items.size() == 1 ? BatchRanges{{0, 1}, {}} : turn;
    };
    const auto add = [&](const Feed<Real>& feed, Rows<const Real> values, std::span<const Status> statuses) {
      const bool shared = feed.items().size() == 1;
      rows.push_back({values.data, shared ? 0 : values.stride});
      results.judge(statuses, [&](Index row, Status status) {
        return feed.complaint(manifold, shared ? 0 : row, status);
      });
    };
    for (Points<Real>& points : arrays) {
      const PointBatch<Real> batch = points.load(turn_of(points.items()));
      add(points.feed(), batch.prepared, batch.statuses);
    }
    if (vectors) {
      const RawItems<Real> raw = vectors->take(turn_of(vectors->items()));
      manifold.judge_vectors(raw);
      add(*vectors, raw.rows, vectors->statuses());
    }
    kernel(turn.now.size(), rows, out);
    results.fetch();
    results.judge_distances(manifold.traits().may_be_infinite, no_result);
    results.finish();
  });
  return results.report(count, layout);
}

template ArrayResult map_rows(const RowInputs&, Manifold<float>&, const RowKernel<float>&,
                              const ResultLayout&, ResultStream&, const ArraySettings&, Runtime&);
template ArrayResult map_rows(const RowInputs&, Manifold<double>&, const RowKernel<double>&,
                              const ResultLayout&, ResultStream&, const ArraySettings&, Runtime&);

template <class Real>
ArrayResult compare(const Comparison& settings, const RowInputs& inputs, Manifold<Real>& manifold,
                    Runtime& runtime) {
  const Pairing& pairing = settings.pairing;
  if (pairing.pairwise && pairing.nearest)
    throw input_error("{} and {} do not go together", key("pairwise"), key("nearest"));
  ArrayResult result =
      (pairing.pairwise || pairing.nearest ? cross_distances<Real> : row_distances<Real>)(settings, inputs,
                                                                                          manifold, runtime);
  result.residual = largest_on_ranks(manifold.residual(), runtime.ranks());
  return result;
}

template ArrayResult compare(const Comparison&, const RowInputs&, Manifold<float>&, Runtime&);
template ArrayResult compare(const Comparison&, const RowInputs&, Manifold<double>&, Runtime&);

}  // namespace infogeo::geometry
