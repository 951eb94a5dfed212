// Three ways to the fixed point of temporal differences: sum z (r - d u) = 0, over traces z and differences
// d.

#include <Eigen/LU>

#include "engine/policies/detail/critic.hpp"

namespace infogeo::policies {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<RowMajor> as_square(Vector& values, Index order) { return {std::begin(values), order, order}; }
Eigen::Map<Eigen::VectorXd> as_column(Vector& values) { return {std::begin(values), std::ssize(values)}; }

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
  using Row = Eigen::Map<const Eigen::VectorXd>;
  for (Index i = 0; i < std::ssize(rewards); ++i)
    work(Row(&traces[i * order], order), Row(&differences[i * order], order), rewards[i]);
}

/// Boyan (2002).
class LeastSquares final : public CriticSolver {
 public:
  LeastSquares(const LearningSettings& settings, Index order) : settings_(settings), order_(order) {
    state = {{"matrix", Vector(order * order)}, {"vector", Vector(order)}};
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
    matrix[std::slice(0, order_, order_ + 1)] +=
        evidence.ridge * static_cast<double>(evidence.batch.all_steps());
    Vector weights(order_);
    as_column(weights) = as_square(matrix, order_).partialPivLu().solve(as_column(vector));
    return weights;
  }

 private:
  const LearningSettings& settings_;
  Index order_;
};

/// The same equations, whose inverse follows each step (Xu, He and Hu, 2002). Each batch's ridge comes as
/// made-up steps, or forgetting would blow the inverse up along what no batch shows.
class Recursion final : public CriticSolver {
 public:
  Recursion(const LearningSettings& settings, Index order) : settings_(settings), order_(order) {
    state = {{"inverse", Vector(order * order)}, {"weights", Vector(order)}};
  }

  Vector solve(const Evidence& evidence) override {
    Eigen::Map<RowMajor> inverse = as_square(state["inverse"], order_);
    Eigen::Map<Eigen::VectorXd> weights = as_column(state["weights"]);
    Eigen::VectorXd gain(order_);
    Eigen::VectorXd change(order_);
    const auto take = [&](const Eigen::Ref<const Eigen::VectorXd>& trace,
                          const Eigen::Ref<const Eigen::VectorXd>& difference, double reward) {
      change.setZero();
      for (Index i = 0; i < order_; ++i) {
        gain[i] = inverse.row(i).dot(trace);
        change += difference[i] * inverse.row(i).transpose();
      }
      gain /= 1 + difference.dot(gain);
      weights += (reward - difference.dot(weights)) * gain;
      for (Index i = 0; i < order_; ++i) inverse.row(i) -= gain[i] * change.transpose();
    };

    Vector ridge = evidence.ridge * static_cast<double>(evidence.batch.all_steps());
    if (settings_.memory == 0 || inverse.isZero(0)) {
      inverse = as_column(ridge).cwiseInverse().asDiagonal();
      weights.setZero();
    } else {
      inverse /= settings_.memory;
      for (Index j = 0; j < order_; ++j) {
        const Eigen::VectorXd axis = std::sqrt(ridge[j]) * Eigen::VectorXd::Unit(order_, j);
        take(axis, axis, 0);
      }
    }
    for_each_step(evidence, take);
    return state["weights"];
  }

 private:
  const LearningSettings& settings_;
  Index order_;
};

/// TD(lambda), with steps that no feature's units and no trace's length can make too long.
class Stochastic final : public CriticSolver {
 public:
  Stochastic(const LearningSettings& settings, Index order) : settings_(settings) {
    state = {{"weights", Vector(order)}};
  }

  Vector solve(const Evidence& evidence) override {
    Eigen::Map<Eigen::VectorXd> weights = as_column(state["weights"]);
    Vector scales = 1.0 / (evidence.mean_squares + evidence.ridge);
    Vector shrinkage = scales * evidence.ridge;
    const auto order = static_cast<double>(weights.size());
    Eigen::VectorXd direction(weights.size());
    for_each_step(evidence, [&](const auto& trace, const auto& difference, double reward) {
      direction = as_column(scales).cwiseProduct(trace);
      const double step = std::min(*settings_.critic_rate / order, 1 / std::abs(direction.dot(difference)));
      weights += step * (reward - difference.dot(weights)) * direction;
      weights.array() *= 1 - step * as_column(shrinkage).array();
    });
    return state["weights"];
  }

 private:
  const LearningSettings& settings_;
};

}  // namespace

std::unique_ptr<CriticSolver> make_critic_solver(const LearningSettings& settings, Index order) {
  if (settings.critic == "lstd") return std::make_unique<LeastSquares>(settings, order);
  if (settings.critic == "rls") return std::make_unique<Recursion>(settings, order);
  return std::make_unique<Stochastic>(settings, order);
}

}  // namespace infogeo::policies
