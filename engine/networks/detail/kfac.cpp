// K-FAC (Martens and Grosse, 2015), with the trust region of Ba, Grosse and Martens (2017).

#include <fmt/format.h>

#include <algorithm>

#include "engine/networks/detail/learner.hpp"
#include "engine/networks/matrix_set.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

/// Each layer's output factor, after its input factor. The first layer's inputs are white, and need none.
MatrixSet<float>::Shapes factor_shapes(const Architecture& architecture) {
  std::vector<Index> orders;
  for (Index layer = 0; layer < architecture.layers(); ++layer) {
    if (layer > 0) orders.push_back(architecture.inputs(layer));
    orders.push_back(architecture.outputs(layer));
  }
  return MatrixSet<float>::squares(orders);
}

class Kfac final : public UpdateRule {
 public:
  explicit Kfac(const RuleContext& context)
      : settings_(context.settings),
        learner_(context.learner),
        kernels_(learner_.kernels()),
        architecture_(learner_.architecture()),
        fresh_(factor_shapes(architecture_), learner_.runtime()),
        factors_(fresh_.shapes(), learner_.runtime()),
        inverses_(fresh_.shapes(), learner_.runtime()),
        halfway_(learner_.runtime().device(), learner_.size()),
        direction_(learner_.runtime().device(), learner_.size()),
        squared_length_(learner_.runtime().device(), 1) {
    context.state.keep("factors", factors_.memory());
    context.state.keep("inverses", inverses_.memory());
  }

  void update(const float* gradient, double share) override {
    constexpr Index early_steps = 5;  // the factors change fastest then
    if (learner_.step() < early_steps || learner_.step() % *settings_.refresh == 0) refresh();

    // direction = G^-1 gradient A^-1
    kernels_.dense().gemm(inverses_[0], architecture_.part(gradient, 0),
                          architecture_.part(direction_.data(), 0));
    for (Index layer = 1; layer < architecture_.layers(); ++layer) {
      const Block<float> halfway = architecture_.part(halfway_.data(), layer);
      kernels_.dense().gemm(inverses_[2 * layer], architecture_.part(gradient, layer), halfway);
      kernels_.dense().gemm(halfway, inverses_[2 * layer - 1], architecture_.part(direction_.data(), layer));
    }
    kernels_.dot(direction_.view(), gradient, squared_length_.view().data);
    kernels_.for_each_cell(cells::TrustedStep<float>{{learner_.parameters().row()},
                                                     direction_.data(),
                                                     squared_length_.view().data,
                                                     *settings_.rate,
                                                     *settings_.trust,
                                                     share});
  }

 private:
  void refresh() {
    Phases& phases = learner_.runtime().phases();
    phases.enter(Phase::compute);
    learner_.sample_deltas();
    const Passes<float>& passes = learner_.passes();
    const float weight = 1 / static_cast<float>(learner_.batch_size());
    for (Index layer = 0; layer < architecture_.layers(); ++layer) {
      if (layer > 0) kernels_.dense().syrk(passes.inputs()[layer], fresh_[2 * layer - 1], weight, 0);
      kernels_.dense().syrk(passes.deltas()[layer], fresh_[2 * layer], weight, 0);
    }
    phases.enter(Phase::all_reduce);
    fresh_.sum_triangles();
    phases.enter(Phase::update);
    const float keep = learner_.step() == 0 ? 0 : 0.5F;
    kernels_.for_each_cell(cells::Add<float>{{factors_.all()}, 1 - keep, fresh_.all(), keep});

    // A network that is sure of everything has factors near 0, which say nothing of a step's cost.
    constexpr double least_trace = 0.01;
    std::vector<Damping> dampings(factors_.count(), {*settings_.damping, *settings_.damping * least_trace});
    while (const std::optional<Index> failed = inverses_.invert(factors_, dampings)) {
      Damping& damping = dampings[*failed];
      if (damping.relative > 1)
        throw Error(fmt::format("training diverged: a Kronecker factor is not finite\nLower {} or {}.",
                                key("trust"), key("rate")));
      damping = {10 * damping.relative, 10 * damping.absolute};
    }
  }

  const LearningSettings& settings_;
  Learner& learner_;
  NetworkKernels<float>& kernels_;
  const Architecture& architecture_;
  MatrixSet<float> fresh_;
  MatrixSet<float> factors_;
  MatrixSet<float> inverses_;
  DeviceVector halfway_;
  DeviceVector direction_;
  Buffer<double> squared_length_;
};

}  // namespace

std::unique_ptr<UpdateRule> make_kfac_rule(const RuleContext& context) {
  return std::make_unique<Kfac>(context);
}

}  // namespace infogeo::networks
