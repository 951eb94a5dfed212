#include <algorithm>
#include <cmath>

#include "engine/maths/decompositions.hpp"
#include "engine/networks/experimental/methods.hpp"

namespace infogeo::networks {
namespace {

constexpr Index stretch_steps = 10;
constexpr Index stretches = 10;
constexpr Index stretches_ahead = 5;
constexpr Index dynamics_rank = 3;

/// Gelfand's limit, by squaring.
double spectral_radius(Matrix power) {
  double logarithm = 0;
  for (int squarings = 0; squarings < 48; ++squarings) {
    const double size = power.norm();
    if (size == 0) return 0;
    logarithm += std::ldexp(std::log(size), -squarings);
    power /= size;
    power = times(power, power);
  }
  return std::exp(logarithm);
}

/// The leading singular vectors of a positive semidefinite matrix, as rows, each times its value to the
/// `exponent`. Vectors that are rounding noise become zeros.
Matrix scaled_axes(const SingularSystem& positive, Index count, double exponent) {
  Matrix axes = positive.left.transpose().topRows(count);
  for (Index k = 0; k < count; ++k) {
    const double value = positive.values[k];
    axes.row(k) *= value > 1e-6 * positive.values[0] ? std::pow(value, exponent) : 0;
  }
  return axes;
}

}  // namespace

std::vector<double> predicted_jump(const std::vector<double>& gram, Index order, Index rank, Index ahead) {
  // With differences D = U S V^T, the states are S V^T, and the basis U is D V S^-1.
  const SingularSystem axes = singular_system(unflat(Vector::Map(gram.data(), order * order), order));
  const Matrix states = scaled_axes(axes, rank, 0.5);
  const Matrix earlier = states.leftCols(order - 1);
  const Matrix root = scaled_axes(singular_system(times(earlier, earlier.transpose())), rank, -0.5);
  Matrix transition =
      times(times(states.rightCols(order - 1), earlier.transpose()), times(root.transpose(), root));
  transition /= std::max(1.0, spectral_radius(transition));

  Matrix state = states.rightCols(1);
  Matrix sum = Matrix::Zero(rank, 1);
  for (Index k = 0; k < ahead; ++k) {
    state = times(transition, state);
    sum += state;
  }
  const Matrix weights = times(scaled_axes(axes, rank, -0.5).transpose(), sum);
  return {weights.data(), weights.data() + order};
}

Acceleration::Acceleration(Extrapolation kind, Learner& learner, State& state)
    : kind_(kind),
      learner_(learner),
      history_(learner.runtime().device(), stretches * learner.size()),
      differences_{history_.data(), stretches, learner.size()},
      mark_(learner.runtime().device(), learner.size()) {
  state.keep("path_differences", history_);
  state.keep("path_mark", mark_);
  state.keep("jumps", jumps_);
}

void Acceleration::before_step() {
  if (learner_.step() % stretch_steps != 0) return;
  NetworkKernels<float>& kernels = learner_.kernels();
  const Block<float> weights = learner_.parameters().row();
  if (const Index ended = learner_.step() / stretch_steps; ended > 0) {
    const Block<float> difference = differences_.some_rows((ended - 1) % stretches, 1);
    kernels.for_each_cell(cells::Scale<float>{{difference}, 1, weights});
    kernels.for_each_cell(cells::Add<float>{{difference}, -1, mark_.row()});
    if (ended % stretches == 0) try_jump();
  }
  kernels.for_each_cell(cells::Scale<float>{{mark_.row()}, 1, weights});
}

void Acceleration::try_jump() {
  std::vector<double> mix(stretches);
  mix.back() = stretches_ahead;
  if (kind_ == Extrapolation::dynamics) {
    std::vector<double> gram;
    for (Index k = 0; k < stretches; ++k)
      std::ranges::copy(learner_.dots(differences_, differences_[k]), std::back_inserter(gram));
    if (!all_finite({gram.begin(), gram.end()})) return;  // the run reports it
    mix = predicted_jump(gram, stretches, dynamics_rank, stretches_ahead);
  }
  NetworkKernels<float>& kernels = learner_.kernels();
  const Block<float> weights = learner_.parameters().row();
  const Block<float> proposal = mark_.row();
  kernels.for_each_cell(cells::Scale<float>{{proposal}, 1, weights});
  for (Index k = 0; k < stretches; ++k)
    kernels.for_each_cell(
        cells::Add<float>{{proposal}, static_cast<float>(mix[k]), differences_.some_rows(k, 1)});
  const double before = learner_.loss_at(weights.data);
  if (!(learner_.loss_at(proposal.data) < before)) return;
  kernels.for_each_cell(cells::Scale<float>{{weights}, 1, proposal});
  ++jumps_;
}

}  // namespace infogeo::networks
