#pragma once

// Makes and transforms whole arrays of matrices, which stream to a sink with the given attributes. Calls that
// take a Runtime are collective.

#include <variant>

#include "engine/data/items.hpp"
#include "engine/geometry/settings.hpp"
#include "kernels/spd.hpp"

namespace infogeo::geometry {

/// Random SPD matrices with log-uniform eigenvalues. With several classes, each matrix is moved from the
/// identity to its class's centre, which is such a matrix too.
struct RandomMatrices {
  Index size = 3;
  Index count = 1000;
  double condition = 100;
  Index classes = 1;
  Precision precision = Precision::f64;
};

ArrayResult generate_matrices(const RandomMatrices& settings, const Sink& output,
                              const Attributes& attributes, Runtime& runtime);

enum class SampleAxis { automatic, first, last };
constexpr auto names_of(SampleAxis /*unused*/) { return std::array{"auto", "first", "last"}; }

struct SignalShape {
  Index channels;
  Index samples;
  bool samples_first;
};

/// Throws if the shape of the signals is ambiguous or out of range.
SignalShape signal_shape(const ArrayReader& signals, SampleAxis axis);

enum class ShrinkageEstimator { ledoit_wolf, oas };
constexpr auto names_of(ShrinkageEstimator /*unused*/) { return std::array{"ledoit-wolf", "oas"}; }

struct CovarianceEstimator {
  SignalShape shape;
  std::variant<double, ShrinkageEstimator>
      shrinkage;  // a fixed fraction, or how to choose one for each signal
  bool unbiased = false;
};

/// The covariance of each signal's channels, about their means.
ArrayResult estimate_covariances(const Items& signals, const CovarianceEstimator& estimator,
                                 const ArraySettings& arrays, const Sink& output,
                                 const Attributes& attributes, Runtime& runtime);

/// f(A) for each matrix A.
ArrayResult apply_function(const Items& matrices, SpectralFunction function,
                           const Regularisation& regularisation, const ArraySettings& arrays,
                           const Sink& output, const Attributes& attributes, Runtime& runtime);

}  // namespace infogeo::geometry
