#include "engine/networks/detail/contractive_layer.hpp"

#include <fmt/format.h>

namespace infogeo::networks {

ContractiveLayer::ContractiveLayer(const PretrainSettings& settings, const Architecture& encoder, Index layer,
                                   State& state, Runtime& runtime)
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
      rooms_{Buffer<float>(runtime.device()), Buffer<float>(runtime.device()),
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

Block<float> ContractiveLayer::codes_of(Block<const float> inputs, Buffer<float>& room) {
  const Block<float> rows = scratch_block(room, inputs.rows, units_ + 1);
  if (inputs.rows == 0) return rows;
  kernels_.multiply(inputs, weights_.transposed(), rows.without_last_column());
  kernels_.for_each_cell(cells::Activate<float>{{rows.without_last_column()}, Activation::sigmoid});
  kernels_.for_each_cell(cells::Fill<float>{{rows.some_columns(units_, 1)}, 1});
  return rows;
}

Block<float> ContractiveLayer::jittered(Block<const float> inputs, const Batch& batch, Index step) {
  const Block<float> rows = scratch_block(rooms_[1], inputs.rows, width_ + 1);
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
  float* next = rooms_[3].resize(count * (2 * width_ + 3 * units_ + 2)).data;
  const auto block = [&](Index columns) {
    return Block<float>{std::exchange(next, next + count * columns), count, columns};
  };

  const Block<const float> codes = encode(inputs).without_last_column();
  const Block<float> outputs = block(width_);
  const Block<float> output_deltas = block(width_);
  const Block<float> row_scores = block(2);
  kernels_.for_each_cell(cells::Scale<float>{{outputs}, 1, {weights_[units_], count, width_, 0}});
  kernels_.multiply(codes, matrix, outputs, 1, 1);
  kernels_.for_each_row(rows::Score<float>{
      {outputs}, likelihood_, inputs.without_last_column(), output_deltas, share, row_scores});

  const bool curves = settings_.curvature > 0;
  const Block<const float> noisy = curves ? jittered(inputs, batch, step) : inputs;
  const Block<const float> noisy_codes = curves ? codes_of(noisy, rooms_[2]) : codes;
  const Block<float> squared_lengths{by_unit_.data(), units_, 1};
  kernels_.for_each_row(rows::Dots<float>{{squared_lengths}, matrix, matrix});
  const Block<float> deltas = block(units_);
  const Block<float> noisy_deltas = block(units_);
  const Block<float> shares = block(units_);
  kernels_.multiply(output_deltas, matrix.transposed(), deltas);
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
  kernels_.multiply(deltas.transposed(), inputs, out);
  if (curves) kernels_.multiply(noisy_deltas.transposed(), noisy, out, 1, 1);
  kernels_.multiply(codes.transposed(), output_deltas, out.without_last_column(), 1, 1);
  kernels_.multiply(ones.transposed(), shares, unit_shares);
  kernels_.for_each_cell(
      cells::AddWeightedRows<float>{{out.without_last_column()}, 2, unit_shares.data, matrix});
  kernels_.multiply(ones.transposed(), output_deltas, {out[units_], 1, width_});
  kernels_.multiply(ones.transposed(), row_scores, {gradient_.data() + size_, 1, 2});
  kernels_.multiply(unit_shares, squared_lengths, {gradient_.data() + size_ + 2, 1, 1});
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

}  // namespace infogeo::networks
