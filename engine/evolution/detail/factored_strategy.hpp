#pragma once

#include "engine/evolution/detail/strategy.hpp"

namespace infogeo::evolution {

/// What the strategies with a full covariance share. A sample is mean + sigma gain B s, for noise s. The gain
/// spares B a pass when it is only scaled.
class FactoredStrategy : public Strategy {
 public:
  FactoredStrategy(const Marginals& start, Population& samples, Runtime& where);

  PlaceCandidates draw(Index generation) final;
  Marginals marginals() final;
  void exchange(const StateExchange& state) override;

 protected:
  /// Of a Student t, or 0 for normal noise.
  virtual double freedom() const { return 0; }

  /// A factor of a product: a matrix by rows, or its transpose.
  struct Factor {
    const double* values;
    bool transposed = false;
  };
  /// out = alpha a b + beta out, of `rows` x `width`.
  void multiply(Factor a, Factor b, double* out, Index rows, Index width, Index depth, double alpha = 1,
                double beta = 0) const;

  /// The weighted sum of s s^T over the whole population, and below it that of s. Collective.
  const double* dense_gradient(View<const double, 2> weights);

  Population& population;
  Runtime& runtime;
  Device& device;
  EvolutionKernels& kernels;
  Index d;
  double sigma;
  double gain = 1;
  Buffer<double> mean;
  Buffer<double> factor;
  Buffer<double> offsets;  // B s for each sample drawn, and room for one more
  Buffer<double> weighted;

 private:
  Buffer<double> sums_;
  Buffer<double> norms_;
};

}  // namespace infogeo::evolution
