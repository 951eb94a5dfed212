#pragma once

#include <cstdint>

#include "kernels/core/view.hpp"

namespace infogeo {

/// The all-reduce of a step's statistics, from device memory to device memory. The terms are integers, so
/// every way of adding them gives the same bits.
class FixedPointSum {
 public:
  virtual ~FixedPointSum() = default;

  /// Where this rank's kernels put their terms. Collective, with the same size on every rank.
  virtual View<std::int64_t> terms(Index size) = 0;

  /// The sum over ranks, for work queued until `terms` is called again. Collective.
  virtual View<const std::int64_t> total() = 0;
};

}  // namespace infogeo
