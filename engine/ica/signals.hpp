#pragma once

#include <functional>

#include "engine/data/survey.hpp"
#include "engine/maths/linear_algebra.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/dense.hpp"

namespace infogeo::ica {

/// The samples, which then refuse a value that is not finite, or whose square would not be.
Items checked_samples(const Items& samples);

/// Means over the samples of sources y.
struct SourceMeans {
  RowMatrix tanh_by_source;  // tanh(y_i) y_j
  Vector tanh_squared;
  Vector log_cosh;  // but for a constant
};

/// The samples, dealt to the ranks' devices in fixed tiles so that sums do not depend on the ranks. All calls
/// are collective.
class Signals {
 public:
  Signals(const Items& samples, Runtime& runtime);

  std::int64_t fingerprint() const { return fingerprint_; }
  const Vector& mean() const { return mean_; }
  const RowMatrix& covariance() const { return covariance_; }
  /// What the rounding of the stored values adds to each channel's variance, at most.
  Vector noise_variances() const;

  /// The means for the sources y = unmixing (x - mean).
  SourceMeans measure(const RowMatrix& unmixing);

 private:
  void upload(const RowBlock& block);
  /// `sum` writes a tile's `count` sums to the device. Returns the means over all tiles.
  Vector mean_over_tiles(Index count, const std::function<void(Block<const double> tile, double* out)>& sum);

  Runtime& runtime_;
  DenseKernels<double>& dense_;
  Index samples_;
  Index width_;  // the channels, and a one
  Index tile_rows_;
  Range mine_;
  Buffer<double> rows_;  // less the first sample, so that an offset costs no digits
  Buffer<double> weights_;
  Buffer<double> scratch_;
  Buffer<double> sums_;
  std::int64_t fingerprint_ = 0;
  Vector origin_;
  Vector shift_;
  Vector mean_;
  RowMatrix covariance_;
  Rounding rounding_;
};

}  // namespace infogeo::ica
