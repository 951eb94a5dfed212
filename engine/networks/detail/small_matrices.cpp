#include "engine/networks/detail/small_matrices.hpp"

#include <Eigen/SVD>

namespace infogeo::networks {
namespace {

using Small = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using SquareSvd = Eigen::JacobiSVD<Small, Eigen::NoQRPreconditioner>;

SquareSvd decomposed(const Small& square) {
  return SquareSvd(square, Eigen::ComputeFullU | Eigen::ComputeFullV);
}

Small product_of(const Small& a, const Small& b) { return a.lazyProduct(b); }

/// Gelfand's limit, by squaring.
double spectral_radius(Small power) {
  double logarithm = 0;
  for (int squarings = 0; squarings < 48; ++squarings) {
    const double size = power.norm();
    if (size == 0) return 0;
    logarithm += std::ldexp(std::log(size), -squarings);
    power /= size;
    power = product_of(power, power);
  }
  return std::exp(logarithm);
}

/// Its leading singular vectors as rows, each times its value to the `exponent`. Those that are rounding
/// noise get zeros.
Small scaled_axes(const SquareSvd& positive, Index count, double exponent) {
  Small axes = positive.matrixU().transpose().topRows(count);
  for (Index k = 0; k < count; ++k) {
    const double value = positive.singularValues()[k];
    axes.row(k) *= value > 1e-6 * positive.singularValues()[0] ? std::pow(value, exponent) : 0;
  }
  return axes;
}

}  // namespace

std::vector<double> nearest_orthogonal(const std::vector<double>& matrix, Index order) {
  const SquareSvd parts = decomposed(Small::Map(matrix.data(), order, order));
  const Small rotation = product_of(parts.matrixU(), parts.matrixV().transpose());
  return {rotation.data(), rotation.data() + rotation.size()};
}

std::vector<double> predicted_jump(const std::vector<double>& gram, Index order, Index rank, Index ahead) {
  // With differences D = U S V^T, the states are S V^T, and the basis U is D V S^-1.
  const SquareSvd axes = decomposed(Small::Map(gram.data(), order, order));
  const Small states = scaled_axes(axes, rank, 0.5);
  const Small earlier = states.leftCols(order - 1);
  const Small root = scaled_axes(decomposed(product_of(earlier, earlier.transpose())), rank, -0.5);
  Small transition = product_of(product_of(states.rightCols(order - 1), earlier.transpose()),
                                product_of(root.transpose(), root));
  transition /= std::max(1.0, spectral_radius(transition));

  Small state = states.rightCols(1);
  Small sum = Small::Zero(rank, 1);
  for (Index k = 0; k < ahead; ++k) {
    state = product_of(transition, state);
    sum += state;
  }
  const Small weights = product_of(scaled_axes(axes, rank, -0.5).transpose(), sum);
  return {weights.data(), weights.data() + order};
}

}  // namespace infogeo::networks
