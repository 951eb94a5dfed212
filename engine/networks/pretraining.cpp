#include "engine/networks/pretraining.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "engine/networks/detail/state.hpp"

namespace infogeo::networks {
namespace {

/// h = sigmoid(W x + b), which W^T h + c reconstructs (Rifai et al., 2011). Its parameters are (W, b) as a
/// network's layer, and then c.
class ContractiveLayer {
 public:
  ContractiveLayer(const ContractiveSettings& settings, const Architecture& encoder, Index layer,
                   State& state, Runtime& runtime);

  const DeviceVector& parameters() const { return parameters_; }

  /// Rows end in a one, here and in the result, which is valid until the next call.
  Block<const float> encode(Block<const float> inputs) { return codes_of(inputs, buffers_[0]); }
  /// An update by Adam, on the batch as this layer's `inputs`. `step` counts this layer's. Collective.
  void learn(Block<const float> inputs, const Batch& batch, Index step, double rate);
  /// The last batch's sum of losses, sum of errors and mean penalty, from before its update.
  Block<const float> scores() const { return gradient_.row().some_columns(size_, 3); }

 private:
  Block<float> codes_of(Block<const float> inputs, Buffer<float>& buffer);
  Block<float> jittered(Block<const float> inputs, const Batch& batch, Index step);
  void find_gradient(Block<const float> inputs, const Batch& batch, Index step);

  const ContractiveSettings& settings_;
  Runtime& runtime_;
  NetworkKernels<float>& kernels_;
  Index layer_;
  Likelihood likelihood_;
  Index width_;
  Index units_;
  Index size_ = units_ * (width_ + 1) + width_;
  DeviceVector parameters_;
  Block<const float> weights_{parameters_.data(), units_, width_ + 1};
  DeviceVector gradient_;
  DeviceVector mean_;
  DeviceVector square_;
  DeviceVector by_unit_;
  std::array<Buffer<float>, 4> buffers_;
};

ContractiveLayer::ContractiveLayer(const ContractiveSettings& settings, const Architecture& encoder,
                                   Index layer, State& state, Runtime& runtime)
    : settings_(settings),
      runtime_(runtime),
      kernels_(runtime.device().networks<float>()),
      layer_(layer),
      likelihood_(layer == 0 ? encoder.likelihood : Likelihood::bernoulli),
      width_(encoder.widths[layer]),
      units_(encoder.outputs(layer)),
      parameters_(runtime.device(), size_),
      gradient_(runtime.device(), size_ + 3),
      mean_(runtime.device(), size_),
      square_(runtime.device(), size_),
      by_unit_(runtime.device(), 2 * units_),
      buffers_{Buffer<float>(runtime.device()), Buffer<float>(runtime.device()),
               Buffer<float>(runtime.device()), Buffer<float>(runtime.device())} {
  std::vector<float> first(weights_.size());
  Random random(runtime.seed(), RandomUse::encoder_weights, layer);
  const double bound = std::sqrt(6 / static_cast<double>(width_ + units_));
  for (Index k = 0; k < weights_.size(); ++k)
    first[k] = k % weights_.columns == width_ ? 0 : static_cast<float>(bound * (2 * random.uniform() - 1));
  runtime.device().write(parameters_.data(), first.data(), first.size() * sizeof(float));
  state.keep(fmt::format("parameters_{}", layer), parameters_);
  state.keep(fmt::format("velocity_{}", layer), mean_);
  state.keep(fmt::format("mean_square_{}", layer), square_);
}

Block<float> ContractiveLayer::codes_of(Block<const float> inputs, Buffer<float>& buffer) {
  const Block<float> rows = scratch_block(buffer, inputs.rows, units_ + 1);
  if (inputs.rows == 0) return rows;
  kernels_.dense().gemm(inputs, weights_.transposed(), rows.without_last_column());
  kernels_.for_each_cell(cells::Activate<float>{{rows.without_last_column()}, Activation::sigmoid});
  kernels_.for_each_cell(cells::Fill<float>{{rows.some_columns(units_, 1)}, 1});
  return rows;
}

Block<float> ContractiveLayer::jittered(Block<const float> inputs, const Batch& batch, Index step) {
  const Block<float> rows = scratch_block(buffers_[1], inputs.rows, width_ + 1);
  const Block<float> noise = rows.without_last_column();
  const Random stream(runtime_.seed(), RandomUse::encoder_noise, 0, static_cast<std::uint32_t>(step));
  // A Gaussian's deltas are standard normal. Each layer has its own items of the stream.
  kernels_.for_each_row(rows::SampleDeltas<float>{
      {noise}, Likelihood::gaussian, noise, stream, (layer_ << 32) + batch.first, batch.rows});
  kernels_.for_each_cell(cells::Fill<float>{{rows.some_columns(width_, 1)}});
  kernels_.for_each_cell(cells::Add<float>{{rows}, 1, inputs, static_cast<float>(settings_.noise)});
  return rows;
}

void ContractiveLayer::find_gradient(Block<const float> inputs, const Batch& batch, Index step) {
  const Index count = inputs.rows;
  const float share = 1 / static_cast<float>(batch.size);
  const Block<const float> ones = inputs.some_columns(width_, 1);
  const Block<const float> matrix = weights_.without_last_column();
  float* next = buffers_[3].resize(count * (2 * width_ + 3 * units_ + 2)).data;
  const auto block = [&](Index columns) {
    return Block<float>{std::exchange(next, next + count * columns), count, columns};
  };

  const Block<const float> codes = encode(inputs).without_last_column();
  const Block<float> outputs = block(width_);
  const Block<float> output_deltas = block(width_);
  const Block<float> row_scores = block(2);
  kernels_.for_each_cell(cells::Scale<float>{{outputs}, 1, {weights_[units_], count, width_, 0}});
  kernels_.dense().gemm(codes, matrix, outputs, 1, 1);
  kernels_.for_each_row(rows::Score<float>{
      {outputs}, likelihood_, inputs.without_last_column(), output_deltas, share, row_scores});

  const bool curves = settings_.curvature > 0;
  const Block<const float> noisy = curves ? jittered(inputs, batch, step) : inputs;
  const Block<const float> noisy_codes = curves ? codes_of(noisy, buffers_[2]) : codes;
  const Block<float> squared_lengths{by_unit_.data(), units_, 1};
  kernels_.for_each_row(rows::Dots<float>{{squared_lengths}, matrix, matrix});
  const Block<float> deltas = block(units_);
  const Block<float> noisy_deltas = block(units_);
  const Block<float> shares = block(units_);
  kernels_.dense().gemm(output_deltas, matrix.transposed(), deltas);
  kernels_.for_each_cell(cells::Contract<float>{{deltas},
                                                codes,
                                                noisy_codes,
                                                squared_lengths.data,
                                                share * static_cast<float>(settings_.contraction),
                                                share * static_cast<float>(settings_.curvature),
                                                noisy_deltas,
                                                shares});

  // The weights count as the encoder's, as the decoder's, and by their lengths.
  const Block<float> out{gradient_.data(), units_, width_ + 1};
  const Block<float> unit_shares{by_unit_.data() + units_, 1, units_};
  kernels_.dense().gemm(deltas.transposed(), inputs, out);
  if (curves) kernels_.dense().gemm(noisy_deltas.transposed(), noisy, out, 1, 1);
  kernels_.dense().gemm(codes.transposed(), output_deltas, out.without_last_column(), 1, 1);
  kernels_.dense().gemm(ones.transposed(), shares, unit_shares);
  kernels_.for_each_cell(
      cells::AddWeightedRows<float>{{out.without_last_column()}, 2, unit_shares.data, matrix});
  kernels_.dense().gemm(ones.transposed(), output_deltas, {out[units_], 1, width_});
  kernels_.dense().gemm(ones.transposed(), row_scores, {gradient_.data() + size_, 1, 2});
  kernels_.dense().gemm(unit_shares, squared_lengths, {gradient_.data() + size_ + 2, 1, 1});
}

void ContractiveLayer::learn(Block<const float> inputs, const Batch& batch, Index step, double rate) {
  inputs.rows > 0 ? find_gradient(inputs, batch, step)
                  : kernels_.for_each_cell(cells::Fill<float>{{gradient_.row()}});
  runtime_.phases().enter(Phase::all_reduce);
  runtime_.collective().sum(gradient_.view());
  runtime_.phases().enter(Phase::update);
  constexpr float momentum = 0.9F;
  constexpr float memory = 0.999F;
  kernels_.for_each_cell(cells::AdaptiveStep<float>{{parameters_.row()},
                                                    gradient_.data(),
                                                    mean_.data(),
                                                    square_.data(),
                                                    momentum,
                                                    memory,
                                                    cells::corrected_rate(rate, momentum, memory, step)});
}

constexpr Index pretrace_columns = 4;

/// Each layer has one segment of the schedule.
class LayerwiseJob final : public PretrainingJob {
 public:
  LayerwiseJob(const ContractiveSettings& settings, const Architecture& encoder, const Survey& survey,
               Examples& examples, Runtime& runtime)
      : settings_(settings),
        encoder_(encoder),
        survey_(survey),
        examples_(examples),
        runtime_(runtime),
        curriculum_(examples.count(), 0, *settings.batch, runtime.seed()),
        state_(runtime.device()),
        epoch_sums_(runtime.device(), 3) {
    state_.keep("epoch_sums", epoch_sums_);
    for (Index layer = 0; layer < encoder.layers(); ++layer) {
      layers_.emplace_back(settings, encoder, layer, state_, runtime);
      curriculum_.extend_to((layer + 1) * *settings.epochs);
    }
  }

  Index checkpoint_bytes() const override { return 2 * state_.bytes(); }
  std::optional<EpochScores> last_epoch() const override {
    if (trace_.empty()) return std::nullopt;
    return EpochScores{trace_.end()[-2], trace_.back()};
  }

  void restore(const Hdf5File& checkpoint) override {
    state_.restore(checkpoint);
    steps_done_ = checkpoint.attribute<Index>("steps_done");
    checkpoint.dataset("/trace").require_shape({-1, pretrace_columns});
    trace_ = checkpoint.dataset("/trace").read_all<double>();
  }

  Index steps_done() const override { return steps_done_; }
  Index last_step() const override { return curriculum_.last_step(); }
  std::string budget_name() const override { return "epochs"; }
  std::string item_name() const override { return "examples"; }
  Index items_in(Index steps) const override { return curriculum_.examples_before(steps); }

  void step(StopVotes& votes) override {
    votes.count_with(runtime_.ranks(), 0);
    const Index step = steps_done_++;
    const Range segment = curriculum_.segment(step);
    const Index layer = segment.first / segment.size();
    runtime_.phases().enter(Phase::input);
    const Batch batch = examples_.take(curriculum_.batch(step));
    runtime_.phases().enter(Phase::compute);
    Block<const float> inputs = batch.inputs;
    for (Index below = 0; below < layer; ++below) inputs = layers_[below].encode(inputs);
    layers_[layer].learn(inputs, batch, step - segment.first, settings_.rate * curriculum_.cosine(step));
    runtime_.device().networks<float>().for_each_cell(
        cells::Add<float>{{epoch_sums_.row()}, 1, layers_[layer].scores()});
    if (steps_done_ % curriculum_.steps_per_epoch() == 0) record(layer);
  }

  std::function<void(const OutputFile&)> snapshot(const RunStatus& status) override {
    StateArrays state = state_.save();
    if (!std::ranges::all_of(state, all_finite, &StateArrays::value_type::second)) report_divergence();
    Attributes attributes = status.attributes();
    attributes.insert({{"seed", runtime_.seed()},
                       {"optimizer", "contractive"},
                       {"steps_done", steps_done_},
                       {"device", runtime_.device().name()},
                       {"examples", examples_.count()},
                       {"fingerprint", survey_.fingerprint}});
    return
        [attributes, model = unrolled(), state = std::move(state), trace = trace_](const OutputFile& output) {
          Hdf5File file = Hdf5File::create(output, network_format);
          file.set_attributes(attributes);
          model.write(file);
          file.write("/trace", trace, {std::ssize(trace) / pretrace_columns, pretrace_columns});
          file.set_attributes({{"columns", "step,layer,loss,penalty"}}, "/trace");
          for (const auto& [name, values] : state) file.write("/state/" + name, values);
          file.close();
        };
  }

 private:
  void record(Index layer) {
    const std::vector<float> sums = epoch_sums_.to_host();
    if (!all_finite(sums)) report_divergence();
    runtime_.device().networks<float>().for_each_cell(cells::Fill<float>{{epoch_sums_.row()}});
    trace_.insert(trace_.end(), {static_cast<double>(steps_done_), static_cast<double>(layer + 1),
                                 sums[0] / static_cast<double>(examples_.count()),
                                 sums[2] / static_cast<double>(curriculum_.steps_per_epoch())});
  }

  [[noreturn]] void report_divergence() const { refuse_divergence(steps_done_, settings_.rate); }

  /// The encoders and then their decoders, as one plain network.
  Model unrolled() const {
    Model model{encoder_, survey_.encoding};
    std::vector<Index>& widths = model.architecture.widths;
    widths.insert(widths.end(), encoder_.widths.rbegin() + 1, encoder_.widths.rend());
    model.weights.resize(model.architecture.parameters());
    for (Index layer = 0; layer < encoder_.layers(); ++layer) {
      const std::vector<float> tied = layers_[layer].parameters().to_host();
      const Block<float> up = model.architecture.part(model.weights.data(), layer);
      const Block<float> down =
          model.architecture.part(model.weights.data(), 2 * encoder_.layers() - 1 - layer);
      std::copy_n(tied.begin(), up.size(), up.data);
      for (Index j = 0; j < down.rows; ++j) {
        for (Index i = 0; i < up.rows; ++i) down[j][i] = up[i][j];
        down[j][up.rows] = tied[up.size() + j];
      }
    }
    return model;
  }

  const ContractiveSettings& settings_;
  const Architecture& encoder_;
  const Survey& survey_;
  Examples& examples_;
  Runtime& runtime_;
  Curriculum curriculum_;
  State state_;
  DeviceVector epoch_sums_;
  std::deque<ContractiveLayer> layers_;
  Index steps_done_ = 0;
  std::vector<double> trace_;
};

}  // namespace

void ContractiveSettings::complete(Index examples) {
  if (!batch) batch = std::clamp<Index>(examples / 8, 16, 128);
  if (!epochs) epochs = std::clamp<Index>(ceil_div(4000, ceil_div(examples, *batch)), 10, 200);
}

std::unique_ptr<PretrainingJob> make_pretraining_job(const ContractiveSettings& settings,
                                                     const Architecture& encoder, const Survey& survey,
                                                     Examples& examples, Runtime& runtime) {
  return std::make_unique<LayerwiseJob>(settings, encoder, survey, examples, runtime);
}

}  // namespace infogeo::networks
