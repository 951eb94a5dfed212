#pragma once

// The elastic distance between polygons: the least angle between their square-root velocities over warps,
// rotations and, if they are closed, starting points (Srivastava, Klassen, Joshi and Jermyn, 2011).
//
// Dynamic programming finds the best warp for a rotation, and Procrustes' method the best rotation for a
// warp. That has local minima, so it is tried roughly from many seeds and the best are refined. The search is
// in f32; each warp that it finds is then measured exactly, in f64.

#include <numbers>

#include "kernels/matrices/rows.hpp"
#include "kernels/shapes/small_svd.hpp"
#include "kernels/shapes/warp_grid.hpp"

namespace infogeo {

/// An item has a column of `grid.n` numbers for each dimension, with a norm of 1 in all. A closed one goes on
/// with a size and the number of a corner, both chosen by shape alone, so that the search depends neither on
/// the order of a pair nor on where an outline starts.
template <class Real>
struct ElasticPairs {
  static constexpr int most_seeds = 48;

  Pairs<Real> pairs;
  WarpGrid grid;
  int dimensions;
  bool is_closed;
  /// An angle between directions counts this many times (Bauer and others, 2024).
  double bend;
  double scale;

  Real* distances = nullptr;
  /// If not null: for each corner of the first and its end, the place on the second in segments; then the
  /// rotation of the second, by rows.
  Rows<double> matches;

  /// A team's scratch.
  constexpr Index doubles() const { return Index{5} * dimensions * dimensions + most_seeds; }
  constexpr Index floats() const { return 2 * grid.table() + Index{2} * (dimensions + 1) * grid.pitch(); }
  constexpr Index integers() const { return Index{6} * grid.n; }
};

/// For 0 to pi / 2. The library's sine would need a GPU's local memory.
INFOGEO_IN_LINE double sine_of_acute(double x) {
  double sum = 1;
  for (int k = 22; k > 0; k -= 2) sum = 1 - sum * x * x / (k * (k + 1));
  return x * sum;
}

/// All of a Team run this together. Besides the calls of spd_rules.hpp it has `fill_gains` and `sweep`, which
/// each do a row of the grid.
template <class Real, class Team>
class ElasticMatcher {
 public:
  INFOGEO_IN_LINE ElasticMatcher(const ElasticPairs<Real>& work, Team team, double* doubles, float* floats,
                                 int* integers)
      : work_(work),
        team_(team),
        n_(work.grid.n),
        m_(work.dimensions),
        doubles_(doubles),
        floats_(floats),
        integers_(integers) {
    const Index table = work.grid.table();
    for (Index j = team.rank; j < work.floats(); j += team.size)
      floats[j] = j < table ? WarpGrid::unreachable : 0;
    team.sync();
  }

  INFOGEO_IN_LINE void match(Index pair) {
    const Real* first = work_.pairs.first(pair);
    const Real* second = work_.pairs.second(pair);
    const bool is_swapped = work_.is_closed && first[m_ * n_] > second[m_ * n_];
    x_ = is_swapped ? second : first;
    y_ = is_swapped ? first : second;
    least_ = NAN;
    if (std::isfinite(x_[0] + y_[0])) search();
    team_.sync();
    if (team_.rank == 0) report(pair, is_swapped);
    team_.sync();
  }

 private:
  /// A warp's steps, the last first: each is its first node and its number.
  struct Path {
    int* entries;
    int length;
    int x_start;
    int y_start;
  };

  INFOGEO_IN_LINE SmallSquare rotation() const { return {doubles_, m_}; }
  INFOGEO_IN_LINE SmallSquare sums() const { return rotation().next(); }  // and two more for best_rotation
  INFOGEO_IN_LINE SmallSquare kept_rotation() const { return {doubles_ + 4 * m_ * m_, m_}; }
  INFOGEO_IN_LINE double& seed_error(int seed) const { return doubles_[5 * m_ * m_ + seed]; }
  INFOGEO_IN_LINE float* scores(int i) const { return floats_ + work_.grid.place(i, 0); }
  INFOGEO_IN_LINE float* gains(int i) const { return scores(i) + work_.grid.table(); }
  /// Of x, or of y turned, from their starts: a row for each dimension, and one of the norms.
  INFOGEO_IN_LINE float* rough(int side, int row) const {
    return floats_ + 2 * work_.grid.table() + (side * (m_ + 1) + row) * work_.grid.pitch();
  }
  INFOGEO_IN_LINE int wrapped(int i) const { return i < n_ ? i : i - n_; }

  INFOGEO_IN_LINE void search() {
    const int turns = m_ == 2 ? 6 : 1;
    const int seeds = work_.is_closed ? std::min(n_, int{ElasticPairs<Real>::most_seeds}) : turns;
    const int refined = work_.is_closed ? 4 : 1;
    const int corner = work_.is_closed ? static_cast<int>(x_[m_ * n_ + 1]) : 0;
    const int opposite = work_.is_closed ? best_rigid_start(corner) : 0;
    // One loop serves both stages, since a GPU's compiler writes out each call.
    for (int attempt = 0; attempt < seeds + refined; ++attempt) {
      const bool is_rough = attempt < seeds;
      const int seed = is_rough ? attempt : take_best_seed(seeds);
      if (seed < 0) break;
      path_ = {integers_, 0, corner, work_.is_closed ? wrapped(opposite + seed * n_ / seeds) : 0};
      fit_rigidly();
      turn_by_sixths(work_.is_closed ? 0 : seed);
      double error = INFINITY;
      for (int pass = 0; pass < (is_rough ? 1 : 30); ++pass) {
        find_warp(is_rough);
        const double before = error;
        error = fit_rotation();
        if (m_ == 1 || !(error < before * (1 - 1e-3))) break;
        if (work_.is_closed) start_halfway();
      }
      if (is_rough) rate(seed, error);
    }
  }

  INFOGEO_IN_LINE void rate(int seed, double error) {
    if (team_.rank == 0) seed_error(seed) = error;
    team_.sync();
  }

  /// -1 if none is left. Its neighbours would lead to the same place, and go with it.
  INFOGEO_IN_LINE int take_best_seed(int seeds) {
    int best = 0;
    for (int seed = 1; seed < seeds; ++seed) best = seed_error(seed) < seed_error(best) ? seed : best;
    const bool is_left = std::isfinite(seed_error(best));
    team_.sync();
    for (int offset = -1; offset <= 1; ++offset) rate((best + seeds + offset) % seeds, INFINITY);
    return is_left ? best : -1;
  }

  INFOGEO_IN_LINE int best_rigid_start(int corner) {
    int best = 0;
    double most = -1;
    for (int start = 0; start < n_; ++start) {
      path_ = {integers_, 0, corner, start};
      if (const double cosine = fit_rigidly(); cosine > most) {
        most = cosine;
        best = start;
      }
    }
    return best;
  }

  /// The rotation for no warp, and its cosine.
  INFOGEO_IN_LINE double fit_rigidly() {
    for (int c = 0; c < m_ * m_; ++c) {
      const Real* x = x_ + c / m_ * n_;
      const Real* y = y_ + c % m_ * n_;
      double sum = 0;
      for (int i = team_.rank; i < n_; i += team_.size)
        sum += double{x[wrapped(path_.x_start + i)]} * y[wrapped(path_.y_start + i)];
      sum = team_.sum(sum);
      if (team_.rank == 0) sums().data[c] = sum;
    }
    return rotation_from_sums();
  }

  INFOGEO_IN_LINE double rotation_from_sums() {
    double cosine = 0;
    team_.sync();
    if (team_.rank == 0) {
      cosine = best_rotation(sums(), true);
      for (int c = 0; c < m_ * m_; ++c) rotation().data[c] = sums().data[c];
    }
    team_.sync();
    return team_.sum(cosine);
  }

  INFOGEO_IN_LINE void turn_by_sixths(int sixths) {
    for (int turn = 0; team_.rank == 0 && turn < 2 * sixths; ++turn)
      turn_back(rotation()(turn % 2, 0), rotation()(turn % 2, 1), 0.5, std::numbers::sqrt3 / 2);
    team_.sync();
  }

  /// The warp is pinned at its start. Once the pin has moved, the next pass can improve that part too.
  INFOGEO_IN_LINE void start_halfway() {
    const int* middle = path_.entries + 3 * (path_.length / 2);
    path_ = {path_.entries, 0, wrapped(path_.x_start + middle[0]), wrapped(path_.y_start + middle[1])};
    team_.sync();
  }

  INFOGEO_IN_LINE void copy_roughly() {
    for (int i = team_.rank; i < n_; i += team_.size) {
      float x_square = 0;
      float y_square = 0;
      for (int c = 0; c < m_; ++c) {
        const auto x = static_cast<float>(x_[c * n_ + wrapped(path_.x_start + i)]);
        const auto y = static_cast<float>(turned(c, wrapped(path_.y_start + i)));
        rough(0, c)[i] = x;
        rough(1, c)[i] = y;
        x_square += x * x;
        y_square += y * y;
      }
      rough(0, m_)[i] = std::sqrt(x_square);
      rough(1, m_)[i] = std::sqrt(y_square);
    }
    if (team_.rank == 0) *scores(0) = 0;
    team_.sync();
  }

  INFOGEO_IN_LINE void bend_gains(int i) {
    for (int j = team_.rank; j < n_; j += team_.size) {
      const float sizes = rough(0, m_)[i] * rough(1, m_)[j];
      if (!(sizes > 0)) continue;
      const float angle = std::acos(std::fmin(std::fmax(gains(i)[j] / sizes, -1.0F), 1.0F));
      const double sine = sine_of_acute(std::fmin(work_.bend * angle, std::numbers::pi) / 2);
      gains(i)[j] = sizes * static_cast<float>(1 - 2 * sine * sine);
    }
  }

  INFOGEO_IN_LINE void find_warp(bool is_rough) {
    const WarpGrid& grid = work_.grid;
    const int steps = is_rough ? grid.rough_steps : grid.all_steps;
    const int slope = is_rough ? int{WarpGrid::steepest_rough} : int{WarpGrid::steepest};
    copy_roughly();
    for (int i = 1; i <= n_; ++i) {
      team_.fill_gains(grid, rough(0, 0) + i - 1, rough(1, 0), m_, gains(i - 1));
      if (work_.bend != 1) bend_gains(i - 1);
      team_.sync();
      const int first = std::max((i + slope - 1) / slope, n_ - slope * (n_ - i));
      const int last = std::min(slope * i, n_ - (n_ - i + slope - 1) / slope);
      team_.sweep(grid, steps, first, last + 1, gains(i), scores(i));
    }
    team_.sync();

    path_.length = 0;
    for (int i = n_, j = n_; i > 0;) {
      float most = WarpGrid::unreachable;
      int chosen = 0;
      for (int step = team_.rank; step < steps; step += team_.size) {
        const float score = grid.by_step(step, scores(i) + j, gains(i) + j);
        chosen = score > most ? step : chosen;
        most = score > most ? score : most;
      }
      chosen = -static_cast<int>(team_.max(static_cast<float>(most == team_.max(most) ? -chosen : -steps)));
      i -= grid.steps[chosen].rise;
      j -= grid.steps[chosen].run;
      int* entry = path_.entries + 3 * path_.length++;
      if (team_.rank != 0) continue;
      entry[0] = i;
      entry[1] = j;
      entry[2] = chosen;
    }
    team_.sync();
  }

  INFOGEO_IN_LINE double turned(int c, int j) const {
    double sum = 0;
    for (int d = 0; d < m_; ++d) sum += rotation()(c, d) * y_[d * n_ + j];
    return sum;
  }

  /// The sum of term(i, j, a, b) over the path's pieces, on which the velocities are a x[i] and b y[j].
  template <class Term>
  INFOGEO_IN_LINE double along_path(const Term& term) const {
    double sum = 0;
    for (int e = team_.rank; e < path_.length; e += team_.size) {
      const int* entry = path_.entries + 3 * e;
      const WarpStep step = work_.grid.steps[entry[2]];
      const double a = std::sqrt(static_cast<double>(step.rise));
      const double b = std::sqrt(static_cast<double>(step.run));
      for (int p = step.first_piece; p < step.last_piece; ++p) {
        const WarpPiece piece = work_.grid.pieces[p];
        sum += piece.share * term(wrapped(path_.x_start + entry[0] + piece.i),
                                  wrapped(path_.y_start + entry[1] + piece.j), a, b);
      }
    }
    return team_.sum(sum);
  }

  struct Corner {
    double x_size;
    double y_size;
    double half_angle;
    double half_sine;  // of the angle as it counts
  };

  INFOGEO_IN_LINE Corner corner_between(int i, int j) const {
    double x_square = 0;
    double y_square = 0;
    for (int c = 0; c < m_; ++c) {
      x_square += double{x_[c * n_ + i]} * x_[c * n_ + i];
      y_square += double{y_[c * n_ + j]} * y_[c * n_ + j];
    }
    Corner corner{std::sqrt(x_square), std::sqrt(y_square), 0, 0};
    double apart = 0;
    double together = 0;
    for (int c = 0; c < m_; ++c) {
      const double u = x_[c * n_ + i] * corner.y_size;
      const double v = turned(c, j) * corner.x_size;
      apart += (u - v) * (u - v);
      together += (u + v) * (u + v);
    }
    corner.half_angle = std::atan2(std::sqrt(apart), std::sqrt(together));
    corner.half_sine = sine_of_acute(std::fmin(work_.bend * corner.half_angle, std::numbers::pi / 2));
    return corner;
  }

  /// How fast the cosine of the angle as it counts grows with that of the angle itself, but for a factor.
  INFOGEO_IN_LINE double pull(int i, int j) const {
    const Corner corner = corner_between(i, j);
    const double sine = sine_of_acute(corner.half_angle);
    if (sine < 1e-8) return work_.bend;
    return corner.half_sine * std::sqrt(std::fmax(1 - corner.half_sine * corner.half_sine, 0.0)) /
           (sine * std::sqrt(std::fmax(1 - sine * sine, 1e-2)));
  }

  /// Returns the squared chord that is left, and keeps the match if it is the best yet.
  INFOGEO_IN_LINE double fit_rotation() {
    for (int c = 0; c < m_ * m_; ++c) {
      const Real* x = x_ + c / m_ * n_;
      const Real* y = y_ + c % m_ * n_;
      const double sum = along_path([&](int i, int j, double a, double b) {
        return a * b * (double{x[i]} * y[j]) * (work_.bend == 1 ? 1 : pull(i, j));
      });
      if (team_.rank == 0) sums().data[c] = sum;
    }
    rotation_from_sums();
    const double error = along_path([&](int i, int j, double a, double b) {
      if (work_.bend != 1) {
        const Corner corner = corner_between(i, j);
        const double gap = a * corner.x_size - b * corner.y_size;
        return gap * gap + 4 * a * b * corner.x_size * corner.y_size * corner.half_sine * corner.half_sine;
      }
      double sum = 0;
      for (int c = 0; c < m_; ++c) {
        const double gap = a * x_[c * n_ + i] - b * turned(c, j);
        sum += gap * gap;
      }
      return sum;
    });
    if (error >= least_) return error;
    least_ = error;
    kept_ = {integers_ + 3 * n_, path_.length, path_.x_start, path_.y_start};
    for (int e = team_.rank; e < 3 * path_.length; e += team_.size) kept_.entries[e] = path_.entries[e];
    for (int c = team_.rank; c < m_ * m_; c += team_.size) kept_rotation().data[c] = rotation().data[c];
    team_.sync();
    return error;
  }

  INFOGEO_IN_LINE void report(Index pair, bool is_swapped) const {
    const double angle = least_ > 4 ? std::numbers::pi : 2 * std::asin(std::sqrt(least_) / 2);
    if (work_.distances != nullptr) work_.distances[pair] = static_cast<Real>(work_.scale * angle);
    if (!work_.matches) return;
    double* places = work_.matches[pair];
    if (!std::isfinite(angle)) {
      for (int c = 0; c <= n_ + m_ * m_; ++c) places[c] = NAN;
      return;
    }
    const int own_start = is_swapped ? kept_.y_start : kept_.x_start;
    const int other_start = is_swapped ? kept_.x_start : kept_.y_start;
    for (int e = 0; e < kept_.length; ++e) {
      const int* entry = kept_.entries + 3 * e;
      const WarpStep step = work_.grid.steps[entry[2]];
      const int own = is_swapped ? step.run : step.rise;
      const int other = is_swapped ? step.rise : step.run;
      for (int t = 0; t < own; ++t) {
        const int i = own_start + entry[is_swapped ? 1 : 0] + t;
        const double place = other_start + entry[is_swapped ? 0 : 1] + static_cast<double>(t * other) / own;
        places[wrapped(i)] = i < n_ ? place : place - n_;
      }
    }
    places[n_] = places[0] + n_;
    for (int c = 0; c < m_ * m_; ++c)
      places[n_ + 1 + c] = kept_rotation().data[is_swapped ? c % m_ * m_ + c / m_ : c];
  }

  const ElasticPairs<Real>& work_;
  Team team_;
  int n_;
  int m_;
  double* doubles_;
  float* floats_;
  int* integers_;
  const Real* x_ = nullptr;
  const Real* y_ = nullptr;
  Path path_{};
  Path kept_{};
  double least_ = NAN;
};

}  // namespace infogeo
