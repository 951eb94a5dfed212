#include "engine/geometry/detail/row_by_row.hpp"

#include <fmt/format.h>

#include <bit>
#include <deque>

#include "kernels/core/error.hpp"

namespace infogeo::geometry {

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
  stream.for_batches("computing", count, arrays.front().batch(), [&](Turn turn) {
    const Rows<Real> out = results.start(turn.now);
    std::vector<Rows<const Real>> rows;
    const auto turn_of = [&](const Items& items) { return items.size() == 1 ? Turn{{0, 1}, {}} : turn; };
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

}  // namespace infogeo::geometry
