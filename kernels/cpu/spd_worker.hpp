#pragma once

#include <memory>

#include "kernels/core/range.hpp"
#include "kernels/matrices/row_operations.hpp"
#include "kernels/spd.hpp"

namespace infogeo::cpu {

/// One thread's scratch, and its way of doing a range of the items of an SpdKernels call.
template <class Real>
class SpdWorker {
 public:
  virtual ~SpdWorker() = default;

  virtual void decompose(const SymmetricInput<Real>& input, SpectralFunction function,
                         const Spectrum<Real>& out, Range items) = 0;
  virtual void factor(const SymmetricInput<Real>& input, Rows<Real> factored, Range items) = 0;
  virtual void relate(const Pairs<Real>& pairs, int n, const Spectrum<Real>& out, Real* distances,
                      Range items) = 0;
  virtual void align(const Pairs<Real>& pairs, int n, Rows<Real> rotations, Real* distances, Range items) = 0;
  virtual void multiply(const Product<Real>& product, Range items) = 0;
};

/// A matrix in each lane of the SIMD level now chosen, four vectors at a time if `wide`, or else one.
/// It multiplies square matrices only.
template <class Real>
std::unique_ptr<SpdWorker<Real>> make_lane_worker(bool wide);

/// A matrix at a time.
template <class Real>
std::unique_ptr<SpdWorker<Real>> make_lapack_worker();

}  // namespace infogeo::cpu
