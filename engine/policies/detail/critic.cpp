#include "engine/policies/detail/critic.hpp"

#include <Eigen/LU>

#include "engine/io/errors.hpp"

namespace infogeo::policies {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<RowMajor> as_square(Vector& values, Index order) { return {values.data(), order, order}; }

/// The steps of all ranks in order, for the solvers that take one at a time. Collective.
template <class Work>
void for_each_step(const Evidence& evidence, const Work& work) {
  Runtime& runtime = evidence.batch.runtime();
  std::vector<double> mine(evidence.batch.rows());
  runtime.device().read(mine.data(), evidence.batch.rewards().data, mine.size() * sizeof(double));
  const std::vector<double> rewards = runtime.ranks().join(mine);
  const std::vector<double> traces = runtime.ranks().join(evidence.traces.to_host());
  const std::vector<double> differences = runtime.ranks().join(evidence.differences.to_host());
  const Index order = std::ssize(evidence.mean_squares);
  using Row = Eigen::Map<const Vector>;
  for (Index i = 0; i < std::ssize(rewards); ++i)
    work(Row(&traces[i * order], order), Row(&differences[i * order], order), rewards[i]);
}

// Three ways to the fixed point of temporal differences: sum z (r - d u) = 0, over traces z and differences
// d.

/// Solves the equations directly (Boyan, 2002).
class LeastSquares final : public CriticSolver {
 public:
  LeastSquares(const LearningSettings& settings, Index order) : settings_(settings), order_(order) {
    state = {{"matrix", Vector::Zero(order * order)}, {"vector", Vector::Zero(order)}};
  }

  Vector solve(const Evidence& evidence) override {
    Batch& batch = evidence.batch;
    const auto steps = static_cast<double>(batch.all_steps());
    Vector& matrix = state["matrix"];
    Vector& vector = state["vector"];
    matrix = settings_.memory * matrix +
             steps * batch.mean_products(evidence.traces.block(), evidence.differences.block());
    vector =
        settings_.memory * vector + steps * batch.mean_products(evidence.traces.block(), batch.rewards());
    as_square(matrix, order_).diagonal() += evidence.ridge * steps;
    return as_square(matrix, order_).partialPivLu().solve(vector);
  }

 private:
  const LearningSettings& settings_;
  Index order_;
};

/// Updates the inverse of their matrix with each step (Xu, He and Hu, 2002). Each batch's ridge comes as
/// made-up steps, or forgetting would blow the inverse up along what no batch shows.
class Recursion final : public CriticSolver {
 public:
  Recursion(const LearningSettings& settings, Index order) : settings_(settings), order_(order) {
    state = {{"inverse", Vector::Zero(order * order)}, {"weights", Vector::Zero(order)}};
  }

  Vector solve(const Evidence& evidence) override {
    Eigen::Map<RowMajor> inverse = as_square(state["inverse"], order_);
    Vector& weights = state["weights"];
    Vector gain(order_);
    Vector change(order_);
    const auto take = [&](const Eigen::Ref<const Vector>& trace, const Eigen::Ref<const Vector>& difference,
                          double reward) {
      change.setZero();
      for (Index i = 0; i < order_; ++i) {
        gain[i] = inverse.row(i).dot(trace);
        change += difference[i] * inverse.row(i).transpose();
      }
      gain /= 1 + difference.dot(gain);
      weights += (reward - difference.dot(weights)) * gain;
      for (Index i = 0; i < order_; ++i) inverse.row(i) -= gain[i] * change.transpose();
    };

    const Vector ridge = evidence.ridge * static_cast<double>(evidence.batch.all_steps());
    if (settings_.memory == 0 || inverse.isZero(0)) {
      inverse = ridge.cwiseInverse().asDiagonal();
      weights.setZero();
    } else {
      inverse /= settings_.memory;
      for (Index j = 0; j < order_; ++j) {
        const Vector axis = std::sqrt(ridge[j]) * Vector::Unit(order_, j);
        take(axis, axis, 0);
      }
    }
    for_each_step(evidence, take);
    return weights;
  }

 private:
  const LearningSettings& settings_;
  Index order_;
};

/// TD(lambda), with steps that no feature's units and no trace's length can make too long.
class Stochastic final : public CriticSolver {
 public:
  Stochastic(const LearningSettings& settings, Index order) : settings_(settings) {
    state = {{"weights", Vector::Zero(order)}};
  }

  Vector solve(const Evidence& evidence) override {
    Vector& weights = state["weights"];
    const Vector scales = (evidence.mean_squares + evidence.ridge).cwiseInverse();
    const Vector shrinkage = scales.cwiseProduct(evidence.ridge);
    const auto order = static_cast<double>(weights.size());
    Vector direction(weights.size());
    for_each_step(evidence, [&](const auto& trace, const auto& difference, double reward) {
      direction = scales.cwiseProduct(trace);
      const double step = std::min(*settings_.critic_rate / order, 1 / std::abs(direction.dot(difference)));
      weights += step * (reward - difference.dot(weights)) * direction;
      weights.array() *= 1 - step * shrinkage.array();
    });
    return weights;
  }

 private:
  const LearningSettings& settings_;
};

std::unique_ptr<CriticSolver> make_critic_solver(const LearningSettings& settings, Index order) {
  if (settings.critic == CriticMethod::lstd) return std::make_unique<LeastSquares>(settings, order);
  if (settings.critic == CriticMethod::rls) return std::make_unique<Recursion>(settings, order);
  return std::make_unique<Stochastic>(settings, order);
}

constexpr Index largest_critic = 8192;

/// Each row has a wave's frequencies and then its phase (Rahimi and Recht, 2007).
std::vector<double> random_waves(Index count, Index observations, Index seed) {
  const double reach =
      std::sqrt(3 / static_cast<double>(observations));  // a radian for a typical observation
  std::vector<double> waves;
  for (Index wave = 0; wave < count; ++wave) {
    Random random(seed, RandomUse::critic_waves, wave);
    for (Index j = 0; j < observations; ++j) waves.push_back(worlds::centred(random.bits(), reach));
    waves.push_back(worlds::centred(random.bits(), std::numbers::pi));
  }
  return waves;
}

}  // namespace

Critic::Critic(const LearningSettings& settings, const Policy& policy, Runtime& runtime)
    : decay_(settings.discount.value_or(1) * *settings.trace_decay),
      damping_(*settings.damping),
      inputs_(policy.spaces.observations + 1),
      of_value_(inputs_ + *settings.waves),
      order_(of_value_ + (settings.method == Method::nac ? policy.size() : 0)),
      waves_(runtime.device(), random_waves(*settings.waves, inputs_ - 1, runtime.seed())),
      features_(runtime.device(), order_),
      differences_(runtime.device(), order_),
      traces_(runtime.device(), order_),
      advantages_(runtime.device(), 1),
      device_weights_(runtime.device()) {
  if (order_ > largest_critic)
    throw input_error("the critic would have {} features, and the limit is {}\nUse {}, or a smaller policy.",
                      order_, largest_critic, key("method", "npg"));
  solver_ = make_critic_solver(settings, order_);
}

void Critic::write_value_features(Block<double> out, const Batch& batch, bool next) const {
  const Block<double> inputs = out.some_columns(0, inputs_);
  const Block<double> waves = out.some_columns(inputs_, of_value_ - inputs_);
  batch.observe(inputs, next);
  if (waves.size() == 0) return;
  batch.kernels().dense().gemm(
      inputs, Block<const double>{waves_.view().data, waves.columns, inputs_}.transposed(), waves);
  batch.device().policies().for_each_cell(out.rows, steps::Waves{{waves}});
}

void Critic::fit(Batch& batch) {
  NetworkKernels<double>& kernels = batch.kernels();
  const Block<double> features = features_.resize(batch.rows());
  const Block<double> differences = differences_.resize(batch.rows());
  const Block<double> traces = traces_.resize(batch.rows());
  write_value_features(features, batch, false);
  write_value_features(differences, batch, true);
  if (order_ > of_value_) batch.write_scores(features.some_columns(of_value_, order_ - of_value_));
  batch.device().policies().for_each_cell(
      batch.rows(), steps::SubtractNext{{differences}, features, batch.discounts(), of_value_});

  kernels.for_each_cell(cells::Fill<double>{{traces}});
  kernels.for_each_cell(cells::AddSquare<double>{{traces}, features});
  Vector mean_squares = batch.mean_products(features.some_columns(inputs_ - 1, 1), traces);

  kernels.for_each_cell(cells::Scale<double>{{traces}, 1, features});
  batch.trace(traces, decay_, false);
  // The scores' mean products are the Fisher matrix, so their ridge is its damping.
  Vector ridge = 0.1 * damping_ * (mean_squares.array() + 1e-3);
  ridge.tail(order_ - of_value_).setConstant(damping_);
  weights_ = solver_->solve({batch, differences_, traces_, std::move(mean_squares), std::move(ridge)});
}

const double* Critic::advantages(Batch& batch) {
  const Block<double> errors = advantages_.resize(batch.rows());
  const double* weights = refill(device_weights_, span_of(weights_), batch.runtime().device()).data;
  batch.kernels().for_each_cell(cells::Scale<double>{{errors}, 1, batch.rewards()});
  batch.kernels().dense().gemm(differences_.block(), {weights, order_, 1}, errors, -1, 1);
  batch.trace(errors, decay_, true);
  return errors.data;
}

}  // namespace infogeo::policies
