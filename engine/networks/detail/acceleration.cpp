#include "engine/networks/detail/acceleration.hpp"

#include "engine/networks/detail/small_matrices.hpp"

namespace infogeo::networks {
namespace {

constexpr Index stretch_steps = 10;
constexpr Index stretches = 10;
constexpr Index stretches_ahead = 5;
constexpr Index dynamics_rank = 3;

}  // namespace

Acceleration::Acceleration(bool straight, Learner& learner, State& state)
    : straight_(straight),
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
  if (!straight_) {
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
