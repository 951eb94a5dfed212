// Three methods on products with the batch's damped Fisher. Each begins with conjugate gradients.
//   hessian-free (Martens, 2010): the solution, from a warm start.
//   natural-cg (Pascanu and Bengio, 2014): the least loss in the plane of the solution and the last step.
//   krylov (Vinyals and Povey, 2012): the least loss in the span of all the directions and the last step.

#include <algorithm>
#include <numeric>

#include "engine/networks/detail/learner.hpp"

namespace infogeo::networks {
namespace {

class KrylovMethod final : public UpdateRule {
 public:
  explicit KrylovMethod(const RuleContext& context)
      : settings_(context.settings),
        learner_(context.learner),
        kernels_(learner_.kernels()),
        device_(learner_.runtime().device()),
        n_(learner_.size()),
        last_step_(device_, n_),
        solution_(device_, n_),
        residual_(device_, n_),
        direction_(device_, n_),
        product_(device_, n_ + 2),
        trial_(device_, n_),
        basis_(device_, n_ * (settings_.optimizer == Optimizer::krylov ? *settings_.iterations + 1 : 2)),
        coordinates_(device_),
        ridge_(static_cast<float>(*settings_.damping)) {
    context.state.keep("last_step", last_step_);
    context.state.keep("ridge", ridge_);
  }

  void update(const float* gradient, double share) override {
    gradient_ = gradient;
    std::array<float, 2> sums{};
    device_.read(sums.data(), gradient + n_, sizeof sums);
    loss_ = sums[0] / static_cast<double>(learner_.batch_size());
    found_ = 0;
    solve();
    if (settings_.optimizer == Optimizer::hessian_free) {
      take_solution();
    } else {
      if (settings_.optimizer == Optimizer::natural_cg)
        add_to_basis(solution_.data(), curvature(solution_.data()));
      add_to_basis(last_step_.data(), curvature(last_step_.data()));
      minimise_in_basis();
    }
    add(learner_.parameters().data(), share * *settings_.rate, last_step_.data());
  }

 private:
  Block<float> row(float* values) const { return {values, 1, n_}; }
  Block<float> basis() const { return {basis_.data(), found_, n_}; }

  void assign(float* out, double factor, const float* in) {
    kernels_.for_each_cell(cells::Scale<float>{{row(out)}, static_cast<float>(factor), {in, 1, n_}});
  }
  void add(float* out, double factor, const float* in, double keep = 1) {
    kernels_.for_each_cell(
        cells::Add<float>{{row(out)}, static_cast<float>(factor), {in, 1, n_}, static_cast<float>(keep)});
  }
  /// Leaves (F + ridge) v in `product_`, and returns v's squared length in that metric.
  double curvature(const float* v) {
    learner_.multiply_by_fisher(v, product_.data());
    add(product_.data(), ridge_, v);
    return learner_.dot(v, product_.data());
  }
  const float* moved_by(double size, const float* step) {
    assign(trial_.data(), size, step);
    add(trial_.data(), 1, learner_.parameters().data());
    return trial_.data();
  }

  /// (F + ridge) solution = -gradient
  void solve() {
    assign(residual_.data(), -1, gradient_);
    kernels_.for_each_cell(cells::Fill<float>{{solution_.row()}});
    if (settings_.optimizer == Optimizer::hessian_free) {
      if (const double length = curvature(last_step_.data()); length > 0) {
        const double size = -learner_.dot(gradient_, last_step_.data()) / length;
        add(solution_.data(), size, last_step_.data());
        add(residual_.data(), -size, product_.data());
      }
    }
    assign(direction_.data(), 1, residual_.data());
    double left = learner_.dot(residual_.data(), residual_.data());
    const double small = 1e-8 * left;
    for (Index k = 0; k < *settings_.iterations && left > small; ++k) {
      const double length = curvature(direction_.data());
      if (length <= 0 || !std::isfinite(length)) break;
      if (settings_.optimizer == Optimizer::krylov) add_to_basis(direction_.data(), length);
      add(solution_.data(), left / length, direction_.data());
      add(residual_.data(), -left / length, product_.data());
      const double before = std::exchange(left, learner_.dot(residual_.data(), residual_.data()));
      add(direction_.data(), 1, residual_.data(), left / before);
    }
  }

  /// Backtracks from the trust region's edge until the loss falls.
  void take_solution() {
    const double slope = learner_.dot(gradient_, solution_.data());
    const double length = -slope - learner_.dot(residual_.data(), solution_.data());
    kernels_.for_each_cell(cells::Fill<float>{{last_step_.row()}});
    if (slope >= 0 || length <= 0 || std::isnan(length)) return;
    double size = std::min(1.0, std::sqrt(2 * *settings_.trust / length));
    for (int halvings = 0; halvings < 8; ++halvings, size /= 2) {
      const double change = learner_.loss_at(moved_by(size, solution_.data())) - loss_;
      if (halvings == 0) adapt_ridge(change / (size * slope + size * size * length / 2));
      if (change < 0.01 * size * slope) return assign(last_step_.data(), size, solution_.data());
    }
  }

  /// Levenberg and Marquardt's rule, given the share of the predicted gain that came true.
  void adapt_ridge(double share) {
    if (share > 0.75) ridge_ = std::max(ridge_ / 1.5F, static_cast<float>(*settings_.damping));
    if (!(share > 0.25)) ridge_ = std::min(ridge_ * 1.5F, 1e6F);
  }

  /// Follows `curvature(v)`. The basis is kept orthonormal under the damped Fisher: in floats, conjugate
  /// directions drift from that.
  void add_to_basis(const float* v, double length) {
    const std::vector<double> along = in_basis(product_.data());
    const double rest = length - std::inner_product(along.begin(), along.end(), along.begin(), 0.0);
    if (rest <= 1e-3 * length || !std::isfinite(rest)) return;
    float* next = basis()[found_];
    from_basis(along, next);
    add(next, 1 / std::sqrt(rest), v, -1 / std::sqrt(rest));
    ++found_;
  }
  std::vector<double> in_basis(const float* covector) { return learner_.dots(basis(), covector); }
  void from_basis(const std::vector<double>& point, float* out) {
    const std::vector<float> values(point.begin(), point.end());
    device_.write(coordinates_.resize(found_).data, values.data(), found_ * sizeof(float));
    kernels_.dense().gemm(as_row(coordinates_.view()), basis(), row(out));
  }

  /// In that basis the gradient is the natural one, and the trust region is a ball. The ridge stays in the
  /// loss.
  void minimise_in_basis() {
    constexpr int trials = 4;
    std::vector<double> point(found_);
    std::vector<double> slope = in_basis(gradient_);
    double best = loss_;
    double size = 1;
    for (int trial = 0; trial < trials; ++trial) {
      std::vector<double> next = point;
      for (Index k = 0; k < found_; ++k) next[k] -= size * slope[k];
      const double length = std::inner_product(next.begin(), next.end(), next.begin(), 0.0);
      for (double& value : next) value *= std::min(1.0, std::sqrt(2 * *settings_.trust / length));
      from_basis(next, direction_.data());
      learner_.find_gradient(moved_by(1, direction_.data()), product_.data());
      float loss_sum = 0;
      device_.read(&loss_sum, product_.data() + n_, sizeof loss_sum);
      const double loss = loss_sum / static_cast<double>(learner_.batch_size()) +
                          ridge_ * learner_.dot(direction_.data(), direction_.data()) / 2;
      if (!(loss < best)) {
        size *= std::min(1.0, std::sqrt(2 * *settings_.trust / length)) / 3;
        continue;
      }
      add(product_.data(), ridge_, direction_.data());
      std::tie(best, point, slope) = std::tuple(loss, next, in_basis(product_.data()));
    }
    from_basis(point, last_step_.data());
  }

  const LearningSettings& settings_;
  Learner& learner_;
  NetworkKernels<float>& kernels_;
  Device& device_;
  Index n_;
  DeviceVector last_step_;
  DeviceVector solution_;
  DeviceVector residual_;
  DeviceVector direction_;
  DeviceVector product_;
  DeviceVector trial_;
  DeviceVector basis_;
  Buffer<float> coordinates_;
  float ridge_;
  Index found_ = 0;  // vectors of the basis
  const float* gradient_ = nullptr;
  double loss_ = 0;
};

}  // namespace

std::unique_ptr<UpdateRule> make_krylov_rule(const RuleContext& context) {
  return std::make_unique<KrylovMethod>(context);
}

}  // namespace infogeo::networks
