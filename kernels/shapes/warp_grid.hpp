#pragma once

// The grid on which a warp between two polygons of n segments is sought. Node (i, j) pairs a corner of each,
// and cell (i, j) a segment of each. A warp is a chain of straight steps from (0, 0) to (n, n).

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo {

/// The piece of a step that lies in one cell.
struct WarpPiece {
  int offset;    // of its cell in a table, from the step's last node
  float weight;  // of its cell's gain
  int i;         // its cell, from the step's first node
  int j;
  double share;  // of the step
};

struct WarpStep {
  int rise;  // in i
  int run;   // in j
  int offset;
  int first_piece;
  int last_piece;
};

struct WarpGrid {
  static constexpr int steepest = 7;
  static constexpr int steepest_rough = 3;
  static constexpr int overrun = 64;  // floats that a row's vectors may reach past its end
  static constexpr float unreachable = -1e30F;

  int n = 0;
  const WarpStep* steps = nullptr;  // the gentle ones first
  const WarpPiece* pieces = nullptr;
  int rough_steps = 0;
  int all_steps = 0;

  constexpr int pitch() const { return static_cast<int>(round_up(steepest + n + 1 + overrun, 16)); }
  /// Floats in a table, whose margins above and to the left let every step be tried from every node.
  constexpr Index table() const { return Index{steepest + n + 1} * pitch(); }
  constexpr Index place(int i, int j) const { return Index{steepest + i} * pitch() + steepest + j; }

  /// The score of reaching a node by one step; `scores` and `gains` point at that node.
  INFOGEO_HOST_DEVICE float by_step(int step, const float* scores, const float* gains) const {
    float sum = scores[steps[step].offset];
    for (int p = steps[step].first_piece; p < steps[step].last_piece; ++p)
      sum += pieces[p].weight * gains[pieces[p].offset];
    return sum;
  }
};

/// A grid's lists, on the host.
struct WarpLists {
  WarpGrid grid;  // with no lists yet
  std::vector<WarpStep> steps;
  std::vector<WarpPiece> pieces;

  explicit WarpLists(int segments) : grid{segments} {
    add(1, 1);
    for (int more = 2; more <= WarpGrid::steepest; ++more) {
      for (int fewer = more - 1; fewer > 0; --fewer) {
        if (std::gcd(more, fewer) > 1) continue;
        add(more, fewer);
        add(fewer, more);
      }
      if (more == WarpGrid::steepest_rough) grid.rough_steps = static_cast<int>(steps.size());
    }
    grid.all_steps = static_cast<int>(steps.size());
  }

 private:
  void add(int rise, int run) {
    const auto offset = [&](int i, int j) { return (i - rise) * grid.pitch() + j - run; };
    const auto first = static_cast<int>(pieces.size());
    const double whole = rise * run;
    for (int at = 0; at < rise * run;) {
      const int i = at / run;
      const int j = at / rise;
      const int end = std::min((i + 1) * run, (j + 1) * rise);
      pieces.push_back(
          {offset(i, j), static_cast<float>((end - at) / std::sqrt(whole)), i, j, (end - at) / whole});
      at = end;
    }
    steps.push_back({rise, run, offset(0, 0), first, static_cast<int>(pieces.size())});
  }
};

}  // namespace infogeo
