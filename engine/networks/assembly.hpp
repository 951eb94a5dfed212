#pragma once

#include <array>
#include <string>

#include "engine/networks/matrix_set.hpp"

namespace infogeo::networks {

enum class FisherForm { kronecker, blocks, exact, diagonal };
constexpr auto names_of(FisherForm /*unused*/) {
  return std::array{"kronecker", "blocks", "exact", "diagonal"};
}

/// Sums a form of the Fisher over rows, from each layer's inputs a and deltas d. A layer's block is the mean
/// of vec(d a^T) vec(d a^T)^T, by rows, and its Kronecker factors are the means of a a^T and of d d^T.
template <class Real>
class FisherAssembly {
 public:
  using Shapes = typename MatrixSet<Real>::Shapes;

  /// `layers` gives each one's outputs and inputs. Throws an InputError if a matrix would be too large.
  FisherAssembly(FisherForm form, Shapes layers, Runtime& runtime);

  /// Some rows take any number of `add_deltas`, whose outer products add up, and then one `end_rows`.
  void add_deltas(std::span<const Block<const Real>> inputs, std::span<const Block<const Real>> deltas);
  void end_rows(std::span<const Block<const Real>> inputs);
  /// Takes the mean over all the ranks' `rows`. Collective.
  void finish(Index rows);
  void clear() const { sums_.clear(); }

  FisherForm form() const { return form_; }
  const Shapes& layers() const { return layers_; }
  const MatrixSet<Real>& matrices() const { return sums_; }
  /// A matrix's name in the file, such as "layers/0/input_factor".
  std::string name(Index matrix) const;

 private:
  void add_gradients(std::span<const Block<const Real>> inputs, std::span<const Block<const Real>> deltas,
                     Block<Real> sum);
  Block<Real> squared_deltas(Index layer, Index rows) const;

  FisherForm form_;
  Shapes layers_;
  NetworkKernels<Real>& kernels_;
  MatrixSet<Real> sums_;
  Buffer<Real> scratch_;
  Buffer<Real> squares_;
  bool rows_are_open_ = false;
};

}  // namespace infogeo::networks
