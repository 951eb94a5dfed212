// SGD in a learnt metric: Bayesian metric learning, and its controls.

#include <numeric>

#include "engine/networks/atlas.hpp"
#include "engine/networks/experimental/methods.hpp"
#include "engine/networks/matrix_set.hpp"

namespace infogeo::networks {
namespace {

constexpr Index steps_between_observations = 20;
constexpr float metric_memory = 0.9F;

class InLearnedMetric : public UpdateRule {
 public:
  explicit InLearnedMetric(const RuleContext& context)
      : learner_(context.learner),
        descent_(make_first_order_rule(context)),
        direction_(learner_.runtime().device(), learner_.size()) {}

  void update(const float* gradient, double share) final {
    if (learner_.step() % steps_between_observations == 0) observe(direction_.data());
    raise(gradient, direction_.row());
    descent_->update(direction_.data(), share);
  }

 private:
  /// `scratch` has room for the weights.
  virtual void observe(float* scratch) = 0;
  /// Multiplies by the metric's inverse.
  virtual void raise(const float* gradient, Block<float> out) = 0;

  Learner& learner_;
  std::unique_ptr<UpdateRule> descent_;
  DeviceVector direction_;
};

/// The weights, dealt into buckets with random signs: a projection R with orthonormal rows.
struct CountSketch {
  CountSketch(Index weights, Index count, Index seed)
      : members(all_rows(weights)), buckets(weights), entries(weights) {
    shuffle(members, Random(seed, RandomUse::metric_buckets, 0));
    Random signs(seed, RandomUse::metric_buckets, 1);
    for (Index place = 0; place < weights; ++place) {
      const Index bucket = place % count;
      buckets[members[place]] = static_cast<std::int32_t>(bucket);
      const double entry = 1 / std::sqrt(ceil_div(weights - bucket, count));
      entries[members[place]] = static_cast<float>(signs.below(2) == 0 ? entry : -entry);
    }
  }

  std::vector<std::int32_t> members;
  std::vector<std::int32_t> buckets;
  std::vector<float> entries;
};

/// Projected tangents are N(0, G), and G has the prior inverse-Wishart(k + 2, (k + 2) I). With their scatter
/// S and count N, G^-1 has the posterior mean M = (k + 2 + N) ((k + 2) I + S)^-1. A step is along g + R^T (M
/// - I) R g.
class BayesianMetric final : public InLearnedMetric {
 public:
  BayesianMetric(const RuleContext& context, const CountSketch& sketch)
      : InLearnedMetric(context),
        learner_(context.learner),
        runtime_(learner_.runtime()),
        kernels_(learner_.kernels()),
        order_(*context.settings.buckets),
        members_(runtime_.device(), sketch.members),
        buckets_(runtime_.device(), sketch.buckets),
        entries_(runtime_.device(), sketch.entries),
        scatter_({{order_, order_}}, runtime_),
        inverse_({{order_, order_}}, runtime_),
        projected_(runtime_.device(), 2 * order_),
        observed_(runtime_.device(), inputs * per_input * order_) {
    context.state.keep("metric_scatter", scatter_.memory());
    context.state.keep("metric_inverse", inverse_.memory());
    context.state.keep("metric_count", count_);
    if (context.settings.learn_metric == LearnedMetric::random) return;
    encoder_ = learner_.architecture().first_layers(learner_.architecture().layers() - 1);
    charts_.emplace(encoder_, std::min(per_input, std::ranges::min(encoder_.widths)), 4, runtime_.device());
    passes_.emplace(encoder_, runtime_.device());
  }

 private:
  static constexpr Index inputs = 4;
  static constexpr Index per_input = 2;

  void project(const float* vector, float* out) {
    kernels_.for_each_row(
        rows::SumBuckets<float>{{{out, order_, 1}}, vector, members_.view(), entries_.view().data});
  }

  /// R times the gradient of e.h(x) by the weights, for the leading left singular vectors e of dh/dx.
  std::vector<float> projected_tangents(float* scratch) {
    const Batch& batch = learner_.batch();
    const Index mine = std::ranges::count_if(batch.places, [](Index place) { return place < inputs; });
    kernels_.for_each_cell(cells::Fill<float>{{observed_.row()}});
    kernels_.for_each_cell(cells::Fill<float>{{{scratch, 1, learner_.size()}}});
    Block<float> left;
    if (mine > 0) {
      charts_->find_tangents(batch.inputs.some_rows(0, mine), learner_.parameters().data());
      left = charts_->find_left_vectors();
    }
    const Index width = encoder_.widths.back();
    for (Index i = 0; i < mine; ++i) {
      passes_->forward(batch.inputs.some_rows(i, 1), learner_.parameters().data());
      const Block<float> delta = passes_->deltas().back();
      for (Index k = 0; k < left.columns / width; ++k) {
        kernels_.for_each_cell(cells::Scale<float>{{delta}, 1, {left[i] + k * width, 1, width}});
        kernels_.for_each_cell(cells::TimesSlope<float>{
            {delta}, encoder_.activation, charts_->passes().outputs().some_rows(i, 1)});
        passes_->backward();
        passes_->gradient(scratch);
        project(scratch, observed_.data() + (batch.places[i] * per_input + k) * order_);
      }
    }
    runtime_.collective().sum(observed_.view());
    return observed_.to_host();
  }

  std::vector<float> random_vectors() {
    const Block<float> out{observed_.data(), inputs * per_input, order_};
    const Random stream(runtime_.seed(), RandomUse::metric_examples, 0,
                        static_cast<std::uint32_t>(learner_.step() + 1));
    kernels_.for_each_row(rows::SampleDeltas<float>{{out}, Likelihood::gaussian, out, stream, 0});
    return observed_.to_host();
  }

  void observe(float* scratch) override {
    std::vector<float> vectors = charts_ ? projected_tangents(scratch) : random_vectors();
    count_ *= metric_memory;
    for (auto row = vectors.begin(); row != vectors.end(); row += order_) {
      const double square = std::inner_product(row, row + order_, row, 0.0) / static_cast<double>(order_);
      const bool counts = std::isnormal(static_cast<float>(square));
      count_ += counts ? 1 : 0;
      std::for_each(row, row + order_,
                    [&](float& x) { x = counts ? static_cast<float>(x / std::sqrt(square)) : 0; });
    }
    runtime_.device().write(observed_.data(), vectors.data(), observed_.view().bytes());
    const Block<const float> rows{observed_.data(), inputs * per_input, order_};
    kernels_.dense().gemm(rows.transposed(), rows, scatter_[0], 1, metric_memory);
    inverse_.invert(scatter_, std::array{Damping{0, static_cast<double>(order_ + 2)}});  // it is positive
  }

  void raise(const float* gradient, Block<float> out) override {
    const Block<float> plain = projected_.row().some_columns(0, order_);
    const Block<float> change = projected_.row().some_columns(order_, order_);
    project(gradient, plain.data);
    kernels_.dense().gemm(plain, inverse_[0], change, static_cast<float>(order_ + 2) + count_);
    kernels_.for_each_cell(cells::Add<float>{{change}, -1, plain});
    kernels_.for_each_cell(cells::AddFromBuckets<float>{
        {out}, gradient, buckets_.view().data, entries_.view().data, change.data});
  }

  Learner& learner_;
  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  Index order_;
  Buffer<std::int32_t> members_;
  Buffer<std::int32_t> buckets_;
  Buffer<float> entries_;
  MatrixSet<float> scatter_;
  MatrixSet<float> inverse_;
  DeviceVector projected_;
  DeviceVector observed_;
  float count_ = 0;
  Architecture encoder_;
  std::optional<Charts> charts_;
  std::optional<Passes<float>> passes_;
};

/// The Fisher's diagonal, from sampled targets, with the same schedule and memory.
class DiagonalFisher final : public InLearnedMetric {
 public:
  explicit DiagonalFisher(const RuleContext& context)
      : InLearnedMetric(context),
        learner_(context.learner),
        damping_(static_cast<float>(*context.settings.damping)),
        diagonal_(learner_.runtime().device(), learner_.size()),
        squares_{Buffer<float>(learner_.runtime().device()), Buffer<float>(learner_.runtime().device())} {
    context.state.keep("metric_diagonal", diagonal_);
  }

 private:
  void observe(float* scratch) override {
    NetworkKernels<float>& kernels = learner_.kernels();
    const auto squared = [&](Block<const float> values, Buffer<float>& buffer) {
      const Block<float> out = scratch_block(buffer, values.rows, values.columns);
      kernels.for_each_cell(cells::Fill<float>{{out}});
      kernels.for_each_cell(cells::AddSquare<float>{{out}, values});
      return out;
    };
    learner_.sample_deltas();
    const Passes<float>& passes = learner_.passes();
    for (Index layer = 0; layer < learner_.architecture().layers(); ++layer)
      kernels.dense().gemm(squared(passes.deltas()[layer], squares_[0]).transposed(),
                           squared(passes.inputs()[layer], squares_[1]),
                           learner_.architecture().part(scratch, layer),
                           1 / static_cast<float>(learner_.batch_size()));
    learner_.runtime().collective().sum(View<float>{scratch, {learner_.size()}});
    const float keep = learner_.step() == 0 ? 0 : metric_memory;
    kernels.for_each_cell(
        cells::Add<float>{{diagonal_.row()}, 1 - keep, {scratch, 1, learner_.size()}, keep});
  }

  void raise(const float* gradient, Block<float> out) override {
    learner_.kernels().for_each_cell(cells::DivideDamped<float>{{out}, gradient, diagonal_.data(), damping_});
  }

  Learner& learner_;
  float damping_;
  DeviceVector diagonal_;
  std::array<Buffer<float>, 2> squares_;
};

}  // namespace

std::unique_ptr<UpdateRule> make_learned_metric_rule(const RuleContext& context) {
  if (context.settings.learn_metric == LearnedMetric::diagonal)
    return std::make_unique<DiagonalFisher>(context);
  const Learner& learner = context.learner;
  return std::make_unique<BayesianMetric>(
      context, CountSketch(learner.size(), *context.settings.buckets, learner.runtime().seed()));
}

}  // namespace infogeo::networks
