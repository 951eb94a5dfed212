#pragma once

#include "engine/ica/detail/signals.hpp"

namespace infogeo::ica {

/// The map to uncorrelated signals of variance 1: the `components` strongest, or as many as there are.
Matrix whitening_of(const Signals& signals, std::optional<Index> components, const std::string& name);

/// A square matrix that takes whitened signals to sources, under the likelihood of extended Infomax (Lee,
/// Girolami and Sejnowski, 1999): each source's density is exp(-y^2 / 2) / cosh(y) if its tails are heavy,
/// and exp(-y^2 / 2) cosh(y) if they are light.
class Unmixing {
 public:
  /// Collective.
  Unmixing(Signals& signals, Matrix whitening, Matrix weights);

  /// Takes a natural-gradient step, unless none lowers the loss. Collective.
  bool improve();

  const Matrix& whitening() const { return whitening_; }
  const Matrix& weights() const { return weights_; }
  double loss() const { return loss_of(weights_, means_); }
  double largest_gradient() const { return gradient_.cwiseAbs().maxCoeff(); }

  /// In the signals' units, for sources of variance 1 with the strongest first.
  struct Published {
    Matrix unmixing;
    Matrix mixing;
  };
  Published publish() const;

 private:
  void adopt(Matrix weights, SourceMeans means);
  double loss_of(const Matrix& weights, const SourceMeans& means) const;
  Matrix natural_gradient() const;

  Signals& signals_;
  Matrix whitening_;
  Matrix weights_;
  SourceMeans means_;
  Vector tails_;  // 1 for heavy, -1 for light
  Matrix gradient_;
};

}  // namespace infogeo::ica
