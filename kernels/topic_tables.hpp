#pragma once

// The passes over a whole table of topics that lie outside a step: the random start, and the reviews.

#include <array>
#include <cmath>

#include "kernels/core/random.hpp"
#include "kernels/topics.hpp"

namespace infogeo {

/// mass = mean (3 + Exp(1)) / 4, from a stream for each word. Row r is word first_word + r word_step.
struct RandomStart {
  Random random;
  float mean;
  Index first_word;
  Index word_step;

  /// For topics 4 quad to 4 quad + 3.
  INFOGEO_HOST_DEVICE RandomBlock bits(Index row, Index quad) const {
    return random.block_of(first_word + row * word_step, static_cast<std::uint32_t>(quad));
  }
  INFOGEO_HOST_DEVICE float mass(std::uint32_t drawn) const {
    return mean / 4 * (3 - logf(static_cast<float>((drawn + 0.5) * 0x1p-32)));
  }
};

/// Turns mass into what the documents have put there: without the start, and at the scale of the evidence.
struct CountRule {
  static constexpr double least = 0.1;

  double start;
  double scale;

  /// A cell with no more mass than this has no count.
  constexpr float trace() const { return static_cast<float>(start + least / scale); }
  constexpr double count(float mass) const {
    const double above_start = scale * (mass - start);
    return above_start < least ? least : above_start;
  }
};

/// The fixed-point unit of `WordEvidence::totals`.
constexpr double evidence_unit = 0x1p-16;

/// What Minka's (2000) fixed point for an eta of each word needs. Both are overwritten.
struct WordEvidence {
  View<double> uses;          // [rows]: the sum over topics of eta (digamma(eta + count) - digamma(eta))
  View<std::int64_t> totals;  // [K]: the sum over rows of count / evidence_unit, each rounded
};

INFOGEO_HOST_DEVICE inline float uses_of_eta(float eta, double count) {
  return eta * digamma_rise(eta, eta + static_cast<float>(count));
}

struct alignas(8) SparseCell {
  std::int32_t column;
  float value;
};

/// New topic k is made of the old topics members[offsets[k]] to members[offsets[k + 1] - 1]. It has
/// decay * mass of the first, and what that exceeds `start` by in each of the others.
struct Regrouping {
  View<const std::int32_t> offsets;
  View<const std::int32_t> members;
  float decay;
  float start;
  double bound;  // a power of two above all the mass

  /// A cell's term of its topic's total: rounded so that any sum is exact, however the rows are shared out.
  INFOGEO_HOST_DEVICE double term(float cell) const { return (cell + bound) - bound; }
  /// From a word's old row. It is 0 beyond the last group.
  INFOGEO_HOST_DEVICE float mass(const float* row, Index k) const {
    if (k + 1 >= offsets.size()) return 0;
    float sum = decay * row[members[offsets[k]]];
    for (Index i = offsets[k] + 1; i < offsets[k + 1]; ++i) sum += fmaxf(decay * row[members[i]] - start, 0);
    return sum;
  }
};

/// Every call is queued on the device's stream. `mass` is [rows, float_row_length(K)], and may have no rows.
/// No result depends on the number of threads.
class TableKernels {
 public:
  virtual ~TableKernels() = default;

  /// Overwrites `mass`, and `totals`, [K], with its sums. The draws are all of a size, so those sums are
  /// exact over 2^24 words, in any order. Moves 4 bytes a cell, for a logarithm and a quarter of a Philox
  /// block.
  virtual void draw(const RandomStart& start, View<float, 2> mass, View<double> totals) = 0;

  /// `eta` is that of each row. Moves 4 bytes a cell, and takes about 50 flops for each that has a count.
  virtual void weigh_evidence(View<const float, 2> mass, const CountRule& rule, View<const float> eta,
                              const WordEvidence& evidence) = 0;

  /// How many cells of each row are above their column's limit. Columns beyond the limits are left out.
  /// Moves 4 bytes a cell.
  virtual void count_above(View<const float, 2> matrix, View<const float> limits, View<Index> sizes) = 0;
  /// Lists those cells by rising column, from cells[firsts[row]] on. Moves 8 bytes more for each.
  virtual void list_above(View<const float, 2> matrix, View<const float> limits, View<const Index> firsts,
                          SparseCell* cells) = 0;

  /// In place, and overwrites `totals`, [K], with the new sums. A GPU keeps a row in shared memory, so K is
  /// at most 12,288. Moves 12 bytes a cell.
  virtual void regroup(const Regrouping& groups, View<float, 2> mass, View<double> totals) = 0;
};

}  // namespace infogeo
