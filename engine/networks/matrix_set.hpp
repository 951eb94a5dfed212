#pragma once

#include <array>
#include <span>

#include "engine/runtime/runtime.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/networks.hpp"

namespace infogeo::networks {

/// What is added to a matrix's diagonal: a share of its trace, and a constant.
struct Damping {
  double relative = 0;
  double absolute = 0;
};

/// Matrices in one buffer, so that one all-reduce sums them. They start as zeros.
template <class Real>
class MatrixSet {
 public:
  using Shapes = std::vector<std::array<Index, 2>>;

  MatrixSet(Shapes shapes, Runtime& runtime);
  static Shapes squares(const std::vector<Index>& orders);

  const Shapes& shapes() const { return shapes_; }
  Index count() const { return std::ssize(shapes_); }
  Block<Real> operator[](Index k) const {
    return {memory_.view().data + starts_[k], shapes_[k][0], shapes_[k][1]};
  }
  const Buffer<Real>& memory() const { return memory_; }
  Block<Real> all() const { return as_row(memory_.view()); }
  std::vector<Real> to_host(Index k) const;
  void clear() const;

  // The rest are collective.

  void sum_over_ranks() const { runtime_.collective().sum(memory_.view()); }
  /// Sums symmetric matrices whose lower triangles are filled, and mirrors those triangles.
  void sum_triangles() const;

  /// Makes each matrix the inverse of `symmetric`'s, once damped. Returns the first that had none.
  std::optional<Index> invert(const MatrixSet& symmetric, std::span<const Damping> dampings);
  /// Has one rank alone call `work` for each k, with the costs of cubes of rows spread evenly, and shares
  /// what it writes to matrix k. Returns the first k whose status, on the device, is then not 0.
  std::optional<Index> share_out(const MatrixSet& costs,
                                 const std::function<void(Index k, int* status)>& work);

 private:
  Runtime& runtime_;
  NetworkKernels<Real>& kernels_;
  Shapes shapes_;
  std::vector<Index> starts_;
  Buffer<Real> memory_;
  Buffer<Real> scratch_;
  Buffer<int> statuses_;
};

}  // namespace infogeo::networks
