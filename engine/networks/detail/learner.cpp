#include "engine/networks/detail/learner.hpp"

#include <algorithm>

namespace infogeo::networks {
namespace {

std::vector<float> error_units(const Model& model) {
  const std::vector<double>& scale = model.encoding.output.scale;
  return model.classifies() ? std::vector<float>() : std::vector<float>(scale.begin(), scale.end());
}

}  // namespace

Learner::Learner(const Model& model, bool batch_norm, State& state, Runtime& runtime)
    : architecture_(model.architecture),
      runtime_(runtime),
      kernels_(runtime.device().networks<float>()),
      parameters_(runtime.device(),
                  architecture_.parameters() +
                      (batch_norm ? std::ssize(BatchNorm::first_parameters(architecture_)) : 0)),
      units_(runtime.device(), error_units(model)),
      passes_(architecture_, runtime.device()),
      row_scores_(runtime.device()),
      sums_(runtime.device(), 2),
      products_(runtime.device()) {
  std::vector<float> first = model.weights;
  if (batch_norm) {
    std::ranges::copy(BatchNorm::first_parameters(architecture_), std::back_inserter(first));
    batch_norm_.emplace(architecture_, parameters_.data(), state, runtime);
  }
  runtime.device().write(parameters_.data(), first.data(), parameters_.view().bytes());
  state.keep("parameters", parameters_);
}

void Learner::begin(Index step, const Batch& batch) {
  step_ = step;
  batch_ = batch;
}

void Learner::forward(const Batch& batch, const float* weights, BatchNorm* normalisation, float* sums,
                      float keep) {
  passes_.forward(batch.inputs, weights, normalisation);
  const Block<float> scores{row_scores_.resize(2 * batch.inputs.rows).data, batch.inputs.rows, 2};
  kernels_.for_each_row(rows::Score<float>{{passes_.outputs()},
                                           architecture_.likelihood,
                                           batch.targets,
                                           passes_.deltas().back(),
                                           1 / static_cast<float>(batch.size),
                                           scores,
                                           units_.view().data});
  const Block<const float> ones =
      batch.inputs.some_columns(scores.rows > 0 ? batch.inputs.columns - 1 : 0, 1);
  kernels_.multiply(ones.transposed(), scores, {sums, 1, 2}, 1, keep);
}

void Learner::find_gradient(const float* weights, float* out) {
  runtime_.phases().enter(Phase::compute);
  if (batch_norm_) batch_norm_->begin(step_, batch_.size, out);
  forward(batch_, weights, batch_norm_ ? &*batch_norm_ : nullptr, out + size(), 0);
  passes_.backward();
  passes_.gradient(out);
  if (penalty_ != nullptr) penalty_->add_gradient(step_, batch_, weights, out);
  runtime_.phases().enter(Phase::all_reduce);
  runtime_.collective().sum(View<float>{out, {size() + 2}});
  runtime_.phases().enter(Phase::update);
}

double Learner::loss_at(const float* weights) {
  forward(batch_, weights, nullptr, sums_.data(), 0);
  return mean_of_sums(batch_.size).loss;
}

void Learner::sample_deltas() {
  const Random stream(runtime_.seed(), RandomUse::sampled_targets, 0, static_cast<std::uint32_t>(step_));
  kernels_.for_each_row(rows::SampleDeltas<float>{{passes_.deltas().back()},
                                                  architecture_.likelihood,
                                                  passes_.outputs(),
                                                  stream,
                                                  batch_.first,
                                                  batch_.rows});
  passes_.backward();
}

void Learner::multiply_by_fisher(const float* direction, float* out) {
  passes_.push_forward(direction);
  kernels_.for_each_row(rows::TimesMetric<float>{{passes_.deltas().back()},
                                                 architecture_.likelihood,
                                                 passes_.outputs(),
                                                 1 / static_cast<float>(batch_.size)});
  passes_.backward();
  passes_.gradient(out);
  runtime_.collective().sum(View<float>{out, {size()}});
}

std::vector<double> Learner::dots(Block<const float> vectors, const float* other) {
  const View<double> products = products_.resize(vectors.rows);
  for (Index k = 0; k < vectors.rows; ++k) kernels_.dot({vectors[k], {size()}}, other, products.data + k);
  std::vector<double> values = products_.to_host();
  if (!runtime_.ranks().is_root()) std::ranges::fill(values, 0);
  runtime_.ranks().sum(values);
  return values;
}

void Learner::copy_weights(float* out) const {
  runtime_.device().copy(out, parameters_.data(), architecture_.parameters() * sizeof(float));
  if (batch_norm_) batch_norm_->fold_into(out);
}

Scores Learner::score(Examples& examples, std::span<const std::int32_t> chosen, const float* weights) {
  float keep = 0;
  examples.for_each_batch(chosen, [&](const Batch& batch) {
    forward(batch, weights, nullptr, sums_.data(), std::exchange(keep, 1));
  });
  return mean_of_sums(std::ssize(chosen));
}

Scores Learner::mean_of_sums(Index count) {
  runtime_.collective().sum(sums_.view());
  const std::vector<float> sums = sums_.to_host();
  return {sums[0] / static_cast<double>(count), sums[1] / static_cast<double>(count)};
}

}  // namespace infogeo::networks
