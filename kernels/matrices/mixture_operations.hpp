#pragma once

// The cell operations of a Gaussian mixture's E-step, for MatrixKernels. An item is a tile of rows, in which
// each quantity has a line of `tile_rows` values. So neighbouring threads read neighbouring values.

#include <cmath>

#include "kernels/dense/block.hpp"
#include "kernels/matrices/rows.hpp"

namespace infogeo::mixtures {

constexpr Index tile_rows = 256;

/// A moment is the product of two lines of a tile's values, plus `noise` in each row that counts.
struct MomentFactors {
  Index left;
  Index right;
  double noise;
};

struct ExpandMoments {
  Rows<const double> values;  // (1 + columns, tile_rows); the first line is 1 in each row that counts
  const MomentFactors* factors;
  Index moments;
  Rows<double> out;  // (moments, tile_rows)

  constexpr Index columns() const { return moments * tile_rows; }
  INFOGEO_HOST_DEVICE void operator()(Index tile, Index cell) const {
    const MomentFactors& moment = factors[cell / tile_rows];
    const double* row = values[tile] + cell % tile_rows;
    out[tile][cell] = row[moment.left * tile_rows] * row[moment.right * tile_rows] + moment.noise * row[0];
  }
};

/// Turns each row's log joint densities into responsibilities, and writes the logarithm of their normaliser.
struct NormaliseResponsibilities {
  Rows<double> table;  // (components, tile_rows)
  Index components;
  double least_log;  // a lower log ratio to the row's largest density is raised to this
  Rows<double> log_normalisers;

  static constexpr Index columns() { return tile_rows; }
  INFOGEO_HOST_DEVICE void operator()(Index tile, Index row) const {
    const Block<double> shares{table[tile] + row, components, 1, tile_rows};
    double largest = *shares[0];
    for (Index k = 1; k < components; ++k) largest = *shares[k] > largest ? *shares[k] : largest;
    double sum = 0;
    for (Index k = 0; k < components; ++k) {
      const double gap = *shares[k] - largest;
      *shares[k] = std::exp(gap < least_log ? least_log : gap);
      sum += *shares[k];
    }
    log_normalisers[tile][row] = largest + std::log(sum);
    const double inverse = 1 / sum;
    for (Index k = 0; k < components; ++k) *shares[k] *= inverse;
  }
};

/// The entropy that `responsibilities`, (components, rows), lose if the components in `group` are merged.
INFOGEO_HOST_DEVICE inline double entropy_lost(View<const Index> group,
                                               Block<const double> responsibilities) {
  constexpr double negligible = 1e-9;
  double lost = 0;
  for (Index i = 0; i < responsibilities.columns; ++i) {
    double together = 0;
    double most = 0;
    for (Index member = 0; member < group.size(); ++member) {
      const double own = responsibilities[group[member]][i];
      together += own;
      most = own > most ? own : most;
    }
    if (together - most < negligible) continue;
    for (Index member = 0; member < group.size(); ++member) {
      if (const double own = responsibilities[group[member]][i]; own > 0)
        lost -= own * std::log(own / together);
    }
  }
  return lost;
}

/// For each tile, the entropy that each group of components would lose, then the sum of the log normalisers.
struct SumTileScores {
  Rows<const double> table;
  Index components;
  Rows<const double> log_normalisers;
  const Index* sizes;  // the rows of each tile that are not padding
  Index groups;
  const Index* group_starts;  // groups + 1 offsets into `members`
  const Index* members;
  Rows<double> out;

  constexpr Index columns() const { return groups + 1; }
  INFOGEO_HOST_DEVICE void operator()(Index tile, Index group) const {
    double sum = 0;
    if (group < groups) {
      sum = entropy_lost({members + group_starts[group], {group_starts[group + 1] - group_starts[group]}},
                         {table[tile], components, sizes[tile], tile_rows});
    } else {
      for (Index i = 0; i < sizes[tile]; ++i) sum += log_normalisers[tile][i];
    }
    out[tile][group] = sum;
  }
};

/// Adds the tiles' statistics to `totals` in fixed point, where the order of the terms does not matter. Here
/// an item is a component.
struct AddTileStatistics {
  Rows<const double> statistics;  // for each tile, (components, moments)
  Index tiles;
  Index moments;
  double scale;
  Rows<std::int64_t> totals;

  constexpr Index columns() const { return moments; }
  INFOGEO_HOST_DEVICE void operator()(Index component, Index moment) const {
    std::int64_t sum = totals[component][moment];
    for (Index tile = 0; tile < tiles; ++tile)
      sum += static_cast<std::int64_t>(statistics[tile][component * moments + moment] * scale);
    totals[component][moment] = sum;
  }
};

}  // namespace infogeo::mixtures
