#include "engine/networks/detail/probes.hpp"

namespace infogeo::networks {
namespace {

/// One probe, along the tangents' sum with random signs, has the whole penalty as its mean.
class TangentPropagation final : public Penalty {
 public:
  explicit TangentPropagation(const PenaltyContext& context) : context_(context), probes_(context) {}

  void add_gradient(Index step, const Batch& batch, const float* weights, float* gradient) override {
    if (batch.inputs.rows == 0 || *context_.settings.weight == 0) return;
    const Index count = context_.tangents.count();
    const Random stream(context_.learner.runtime().seed(), RandomUse::penalty_bases, 0,
                        static_cast<std::uint32_t>(step));
    signs_.clear();
    for (const std::int32_t row : batch.host_rows) {
      static_assert(most_tangents <= 8 * sizeof(RandomBlock));
      const RandomBlock bits = stream.block_of(batch.first + row, 0);
      for (unsigned k = 0; k < count; ++k) signs_.push_back(((bits[k / 32] >> (k % 32)) & 1U) != 0 ? 1 : -1);
    }
    probes_.aim(batch, signs_, count);
    probes_.measure(batch, weights, std::sqrt(count));
    probes_.add_gradient(static_cast<float>(2 * *context_.settings.weight / static_cast<double>(batch.size)),
                         gradient);
  }

 private:
  PenaltyContext context_;
  Probes probes_;
  std::vector<float> signs_;
};

}  // namespace

std::unique_ptr<Penalty> make_tangent_propagation(const PenaltyContext& context) {
  return std::make_unique<TangentPropagation>(context);
}

Probes::Probes(const PenaltyContext& context)
    : context_(context),
      kernels_(context.learner.kernels()),
      passes_(context.learner.architecture(), context.learner.runtime().device()),
      coefficients_(context.learner.runtime().device()),
      direction_buffer_(context.learner.runtime().device()),
      input_buffer_(context.learner.runtime().device()),
      slope_buffer_(context.learner.runtime().device()) {}

Block<const float> Probes::aim(const Batch& batch, const std::vector<float>& coefficients, Index used) {
  const Index examples = batch.inputs.rows;
  const Block<const float> mixes{coefficients_.send(coefficients).data, std::ssize(coefficients) / used,
                                 used};
  directions_ = scratch_block(direction_buffer_, mixes.rows, batch.inputs.columns - 1);
  for (Index first = 0; first < mixes.rows; first += examples)
    kernels_.for_each_cell(cells::MixTangents<float>{{directions_.some_rows(first, examples)},
                                                     context_.tangents.rows(),
                                                     batch.rows,
                                                     mixes.some_rows(first, examples)});
  return directions_;
}

Block<float> Probes::measure(const Batch& batch, const float* weights, double length) {
  const Index count = directions_.rows;
  reach_ = static_cast<float>(*context_.settings.step * std::sqrt(directions_.columns) / length);
  context_.whitening.apply(directions_);
  const Block<float> inputs = scratch_block(input_buffer_, 2 * count, batch.inputs.columns);
  for (Index first = 0; first < inputs.rows; first += batch.inputs.rows)
    kernels_.for_each_cell(
        cells::Scale<float>{{inputs.some_rows(first, batch.inputs.rows)}, 1, batch.inputs});
  kernels_.for_each_cell(
      cells::Add<float>{{inputs.some_rows(0, count).without_last_column()}, reach_, directions_});
  kernels_.for_each_cell(
      cells::Add<float>{{inputs.some_rows(count, count).without_last_column()}, -reach_, directions_});

  passes_.forward(inputs, weights);
  const Block<float> means = passes_.outputs();
  kernels_.for_each_row(rows::Score<float>{{means}, context_.learner.architecture().likelihood});
  slopes_ = scratch_block(slope_buffer_, count, means.columns);
  kernels_.for_each_cell(cells::Scale<float>{{slopes_}, 1, means.some_rows(0, count)});
  const float factor = 1 / (2 * reach_);
  kernels_.for_each_cell(cells::Add<float>{{slopes_}, -1, means.some_rows(count, count)});
  kernels_.for_each_cell(cells::Scale<float>{{slopes_}, factor, slopes_});
  return slopes_;
}

void Probes::add_gradient(float factor, float* gradient) {
  const Block<float> deltas = passes_.deltas().back();
  kernels_.for_each_cell(cells::Scale<float>{{deltas.some_rows(0, slopes_.rows)}, 1, slopes_});
  kernels_.for_each_cell(cells::Scale<float>{{deltas.some_rows(slopes_.rows, slopes_.rows)}, -1, slopes_});
  // The logits' Fisher is also the Jacobian of the means.
  kernels_.for_each_row(rows::TimesMetric<float>{
      {deltas}, context_.learner.architecture().likelihood, passes_.outputs(), factor / (2 * reach_)});
  passes_.backward();
  passes_.gradient(gradient, 1);
}

}  // namespace infogeo::networks
