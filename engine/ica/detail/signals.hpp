#pragma once

#include <Eigen/Core>

#include "engine/io/array/array_reader.hpp"
#include "engine/runtime/runtime.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/networks.hpp"

namespace infogeo::ica {

inline constexpr FileFormat model_format{"infogeo-ica", 1, "a model of independent components"};

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

inline std::vector<double> values_of(const Matrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}
/// Throws unless the shape matches, where -1 matches any extent, and all is finite.
Matrix read_matrix(const Dataset& dataset, const Shape& shape);
/// A sample a row. Refuses a value that is not finite, or whose square would not be.
Matrix read_samples(const ArrayReader& array, Range rows);

/// Means over the samples of sources y.
struct SourceMeans {
  Matrix tanh_by_source;  // tanh(y_i) y_j
  Vector tanh_squared;
  Vector log_cosh;  // but for a constant
};

/// The samples, dealt to the ranks' devices in fixed tiles so that sums do not depend on the ranks. All calls
/// are collective.
class Signals {
 public:
  Signals(const ArrayReader& array, Runtime& runtime);

  std::int64_t fingerprint() const { return fingerprint_; }
  const Vector& mean() const { return mean_; }
  const Matrix& covariance() const { return covariance_; }
  /// What the rounding of the stored values adds to each channel's variance, at most.
  Vector noise_variances() const;

  /// Of y = unmixing (x - mean).
  SourceMeans measure(const Matrix& unmixing);

 private:
  void load(const ArrayReader& array);
  /// `sum` writes a tile's `count` sums to the device. Returns the means over all tiles.
  Vector mean_over_tiles(Index count, const std::function<void(Block<const double> tile, double* out)>& sum);

  Runtime& runtime_;
  NetworkKernels<double>& kernels_;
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
  Matrix covariance_;
  Rounding rounding_;
};

}  // namespace infogeo::ica
