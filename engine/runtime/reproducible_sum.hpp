#pragma once

#include <vector>

#include "engine/runtime/ranks.hpp"

namespace infogeo {

/// Sums of doubles of any size whose bits depend neither on the order of the terms nor on which rank adds
/// which. After Demmel and Nguyen (2015): the range of doubles is cut into fixed bins of 32 bits, and a sum
/// keeps as integers the four that begin at its largest term. A sum may have up to 2^31 terms.
class ReproducibleSums {
 public:
  explicit ReproducibleSums(Index count) : tops_(count), bins_(count * bins_kept) {}

  void add(Index sum, double term);
  /// Over all ranks; NaN where a term was not finite. Collective, and the last call.
  std::vector<double> totals(const Ranks& ranks);

 private:
  static constexpr int bins_kept = 4;

  void raise(Index sum, std::int64_t top);

  std::vector<std::int64_t> tops_;
  std::vector<std::int64_t> bins_;  // from each sum's top bin down
};

}  // namespace infogeo
