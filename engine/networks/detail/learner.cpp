#include "engine/networks/detail/learner.hpp"

#include <algorithm>
#include <deque>

namespace infogeo::networks {
namespace {

std::vector<float> error_units(const Model& model) {
  const std::vector<double>& scale = model.encoding.output.scale;
  return model.classifies() ? std::vector<float>() : std::vector<float>(scale.begin(), scale.end());
}

}  // namespace

/// Batch normalisation of every hidden layer, over all the ranks' rows, so its passes are collective. Its
/// gains and shifts follow the layers' weights among the parameters.
class BatchNorm final : public Interposer<float> {
 public:
  static std::vector<float> first_parameters(const Architecture& architecture);

  BatchNorm(const Architecture& architecture, const float* parameters, State& state, Runtime& runtime);

  /// Prepares the next passes. The root alone writes the gains' and shifts' part of `gradient`, and the other
  /// ranks write zeros.
  void begin(Index step, Index batch_size, float* gradient);
  void forward(Index layer, Block<float> values) override;
  void backward(Index layer, Block<float> deltas) override;

  /// Makes a copy of the layers' weights stand for the normalised network.
  void fold_into(float* weights) const;

 private:
  struct Layer {
    Layer(Device& device, Index width, Index first)
        : start(first), moments(device, 2 * width), running(device, 2 * width), standard(device) {}

    Index start;  // among the parameters
    DeviceVector moments;
    DeviceVector running;
    Buffer<float> standard;
  };

  const double* column_sums(Block<float> a, Block<const float> b);

  const Architecture& architecture_;
  const float* parameters_;
  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  std::deque<Layer> layers_;
  Buffer<double> sums_;
  double batch_size_ = 0;
  float memory_ = 0;
  float* gradient_ = nullptr;
};

std::vector<float> BatchNorm::first_parameters(const Architecture& architecture) {
  std::vector<float> values;
  for (Index layer = 0; layer + 1 < architecture.layers(); ++layer) {
    for (const float gain_or_shift : {1.0F, 0.0F})
      values.insert(values.end(), architecture.outputs(layer), gain_or_shift);
  }
  return values;
}

BatchNorm::BatchNorm(const Architecture& architecture, const float* parameters, State& state,
                     Runtime& runtime)
    : architecture_(architecture),
      parameters_(parameters),
      runtime_(runtime),
      kernels_(runtime.device().networks<float>()),
      sums_(runtime.device()) {
  Index start = architecture.parameters();
  for (Index layer = 0; layer + 1 < architecture.layers(); ++layer) {
    const Index width = architecture.outputs(layer);
    const DeviceVector& running = layers_.emplace_back(runtime.device(), width, start).running;
    kernels_.for_each_cell(cells::Fill<float>{{running.row().some_columns(width, width)}, 1});
    state.keep("running_moments_" + std::to_string(layer), running);
    start += 2 * width;
  }
}

void BatchNorm::begin(Index step, Index batch_size, float* gradient) {
  batch_size_ = static_cast<double>(batch_size);
  memory_ = std::min(0.9F, static_cast<float>(step) / static_cast<float>(step + 1));
  gradient_ = gradient;
}

const double* BatchNorm::column_sums(Block<float> a, Block<const float> b) {
  const View<double> sums = sums_.resize(2 * a.columns);
  kernels_.for_each_row(rows::ColumnSums<float>{{{nullptr, a.columns, 1}}, a, b, sums.data});
  runtime_.collective().sum(sums);
  return sums.data;
}

void BatchNorm::forward(Index layer, Block<float> values) {
  Layer& own = layers_[layer];
  kernels_.for_each_cell(cells::TakeMoments<float>{{{own.moments.data(), 1, values.columns}},
                                                   column_sums(values, values),
                                                   batch_size_,
                                                   own.running.data(),
                                                   memory_});
  const Block<float> standard{own.standard.resize(values.size()).data, values.rows, values.columns};
  kernels_.for_each_cell(
      cells::Normalise<float>{{values}, own.moments.data(), parameters_ + own.start, standard});
}

void BatchNorm::backward(Index layer, Block<float> deltas) {
  const Layer& own = layers_[layer];
  const Block<float> standard{own.standard.view().data, deltas.rows, deltas.columns};
  const double* sums = column_sums(deltas, standard);
  kernels_.for_each_cell(cells::Denormalise<float>{
      {deltas}, own.moments.data(), parameters_ + own.start, standard, sums, batch_size_});
  if (runtime_.ranks().is_root()) {
    kernels_.for_each_cell(cells::AffineGradient<float>{{{gradient_ + own.start, 1, deltas.columns}}, sums});
  } else {
    kernels_.for_each_cell(cells::Fill<float>{{{gradient_ + own.start, 2, deltas.columns}}});
  }
}

void BatchNorm::fold_into(float* weights) const {
  for (Index layer = 0; layer < std::ssize(layers_); ++layer) {
    kernels_.for_each_cell(cells::FoldNormalisation<float>{{architecture_.part(weights, layer)},
                                                           layers_[layer].running.data(),
                                                           parameters_ + layers_[layer].start});
  }
}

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
    batch_norm_ = std::make_unique<BatchNorm>(architecture_, parameters_.data(), state, runtime);
  }
  runtime.device().write(parameters_.data(), first.data(), parameters_.view().bytes());
  state.keep("parameters", parameters_);
}

Learner::~Learner() = default;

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
  kernels_.dense().gemm(ones.transposed(), scores, {sums, 1, 2}, 1, keep);
}

void Learner::find_gradient(const float* weights, float* out) {
  runtime_.phases().enter(Phase::compute);
  if (batch_norm_) batch_norm_->begin(step_, batch_.size, out);
  forward(batch_, weights, batch_norm_.get(), out + size(), 0);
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
