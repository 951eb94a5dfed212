#include "engine/geometry/gaussian/geodesics.hpp"

#include "engine/geometry/detail/ode.hpp"
#include "kernels/distributions/lift_solver.hpp"

namespace infogeo::geometry {

// exp(X) is F F^T. Its first block is the concentration, which is never formed: that would square the error.
Gaussian gaussian_exp(const GaussianFrame& base, const Gaussian& velocity) {
  const Index d = velocity.mean.size();
  if (!velocity.stored().allFinite()) return velocity;
  if (velocity.stored().isZero(0)) return {base.mean, gram_of(base.lower.transpose())};
  Matrix x = Matrix::Zero(2 * d + 1, 2 * d + 1);
  x.topLeftCorner(d, d) = -velocity.covariance;
  x.bottomRightCorner(d, d) = velocity.covariance;
  x.row(d).head(d) = velocity.mean;
  x.col(d).tail(d) = -velocity.mean;  // only the lower triangle is read
  const Eigensystem spectrum = eigensystem(x);
  // The eigenvectors' rounding would then outweigh the smallest terms.
  if (!(spectrum.values.maxCoeff() < 50)) return {nan_vector(d), velocity.covariance};
  const Matrix f = (spectrum.values / 2).array().exp().matrix().asDiagonal() * spectrum.vectors.transpose();
  const Matrix root = times(base.lower, least_squares(f.leftCols(d), Matrix::Identity(2 * d + 1, 2 * d + 1)));
  return {base.mean + times(base.lower, least_squares(f.leftCols(d), f.col(d))), gram_of(root.transpose())};
}

// In a frame that moves with the covariance, the velocity and the vector stay bounded, and only the frame
// grows.
Gaussian gaussian_transport(const GaussianFrame& from, const GaussianFrame& to, const Gaussian& velocity,
                            const Gaussian& vector) {
  const Index d = velocity.mean.size();
  const Index size = d * (d + 1);
  const Field field = [d, size](const Vector& state) {
    const Gaussian u = Gaussian::from(state.head(size));
    const Gaussian w = Gaussian::from(state.segment(size, size));
    const Gaussian bend{times(u.covariance, u.mean) / 2, -times(u.mean, u.mean.transpose())};
    const Gaussian turn{times(w.covariance, u.mean) / 2, -symmetrised(times(u.mean, w.mean.transpose()))};
    return joined(joined(bend.stored(), turn.stored()),
                  flat(times(unflat(state.tail(d * d), d), u.covariance) / 2));
  };
  const Vector carried = from.at_standard(vector).stored();
  const double length = std::max(carried.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  const Vector start = joined(joined(velocity.stored(), carried / length), flat(Matrix::Identity(d, d)));
  const Vector end = integrate(field, start, 1, 1e-14, 20000);

  // The frame that arrives is a rotation of the end's own, but for rounding, which a step of Newton's takes
  // off.
  Matrix rotation = times(times(to.whitener, from.lower), unflat(end.tail(d * d), d));
  rotation = 1.5 * rotation - times(rotation, gram_of(rotation)) / 2;
  return GaussianFrame{to.mean, times(to.lower, rotation)}.from_standard(
      Gaussian::from(length * end.segment(size, size)));
}

double gaussian_distance(const Gaussian& from, const Gaussian& to) {
  const auto d = static_cast<int>(from.mean.size());
  const Matrix whitener = inverse_of_lower(cholesky(from.covariance));
  const Eigensystem change = eigensystem(congruent(whitener, to.covariance - from.covariance));
  const Vector offset = times(change.vectors.transpose(), times(whitener, to.mean - from.mean));
  // Where the covariance shrinks, 1 + change has cancelled, and the Rayleigh quotient has not.
  const Vector ratios =
      times(change.vectors.transpose(), times(whitener, cholesky(to.covariance))).rowwise().squaredNorm();
  std::vector<double> memory(LiftSolver<int>::room(d));
  LiftSolver<int> solver(d, memory.data(), 1);
  for (int k = 0; k < d; ++k) {
    solver.l(k) = std::abs(change.values[k]) < 0.5 ? std::log1p(change.values[k]) : std::log(ratios[k]);
    solver.m(k) = offset[k];
  }
  return solver.solve(1e-7);
}

}  // namespace infogeo::geometry
