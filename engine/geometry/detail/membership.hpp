#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/core/range.hpp"
#include "kernels/matrices/row_operations.hpp"

namespace infogeo::geometry {

/// Which mean each point goes into, and with what weight.
struct Membership {
  Index groups = 1;
  std::span<const std::int32_t> group_of;  // -1 for none; if empty, all are in group 0
  std::span<const double> weights;         // if empty, all are 1
  Index first = 0;                         // the point that these lists start at

  std::int32_t group(Index item) const { return group_of.empty() ? 0 : group_of[item - first]; }
  double weight(Index item) const { return weights.empty() ? 1 : weights[item - first]; }
};

/// The input of SumSegments: a segment for each group that has members in a tile of consecutive points.
struct Segments {
  std::vector<WeightedRow> terms;
  std::vector<Index> starts{0};
  std::vector<std::int32_t> groups;
  std::vector<double> weights;

  Index size() const { return std::ssize(groups); }

  /// `items` start at a tile's edge.
  static Segments of(Range items, std::span<const Status> statuses, const Membership& membership,
                     Index tile) {
    Segments all;
    const auto group_of = [&](const WeightedRow& term) { return membership.group(items.first + term.row); };
    for (Index first = 0; first < items.size(); first += tile) {
      const Index start = std::ssize(all.terms);
      for (Index row = first; row < std::min(first + tile, items.size()); ++row) {
        const WeightedRow term{row, membership.weight(items.first + row)};
        if (statuses[row] == Status::fine && term.weight > 0 && group_of(term) >= 0)
          all.terms.push_back(term);
      }
      if (membership.groups > 1) std::ranges::stable_sort(std::span(all.terms).subspan(start), {}, group_of);
      for (Index t = start; t < std::ssize(all.terms); ++t) {
        if (t == start || group_of(all.terms[t]) != all.groups.back()) {
          all.groups.push_back(group_of(all.terms[t]));
          all.weights.push_back(0);
          all.starts.push_back(t);
        }
        all.weights.back() += all.terms[t].weight;
        ++all.starts.back();
      }
    }
    return all;
  }
};

}  // namespace infogeo::geometry
