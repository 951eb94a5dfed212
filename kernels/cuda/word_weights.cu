// Bound by memory, at 8 bytes a cell: a warp takes a row, with lanes across topics, at or near full
// occupancy.

#include "kernels/cuda/word_weights.cuh"

#include "kernels/cuda/reduce.cuh"

namespace infogeo::cuda {
namespace {

/// The denominator of each topic's weights, with `factor` inverted.
__global__ void __launch_bounds__(row_threads)
    normalise_topics_kernel(const WeighCall call, const Varying<RowNumbers> numbers) {
  const Topics topics = call.topics_at(numbers.get());
  for (Index k = global_thread(); k < topics.size(); k += all_threads()) {
    const auto total = static_cast<float>(topics.lambda_total(k));
    const ExpDigamma parts = exp_digamma(total);
    call.normalisers[k] = {1 / (call.weighting == WordWeighting::posterior_mean ? total : parts.factor),
                           parts.decay};
  }
}

__global__ void __launch_bounds__(row_threads)
    weigh_rows_kernel(const WeighCall call, const Varying<RowNumbers> varying) {
  const RowNumbers numbers = varying.get();
  const Topics topics = call.topics_at(numbers);
  const ExpDigamma* normalisers = call.normalisers;
  const std::int32_t* words = call.words + call.first;
  const WordWeights& weights = call.weights;
  const Index left = numbers.rows - call.first;
  const Index rows = left < weights.rows.extents[0] ? left : weights.rows.extents[0];
  const auto lane = static_cast<int>(threadIdx.x % warp_lanes);
  const auto count = static_cast<int>(topics.size());
  const auto decay = static_cast<float>(topics.decay);
  for (Index row = global_thread() / warp_lanes; row < rows; row += all_threads() / warp_lanes) {
    const float* mass = topics.mass[words[row]];
    const float* inherited = topics.inherited_row(words[row]);
    const float eta = topics.eta_of(words[row]);
    const auto lambda = [&](int k) {
      return (inherited != nullptr ? eta + inherited[k] : eta) + decay * mass[k];
    };
    float* out = weights.rows[row];
    float log_scale = 0;
    if (call.weighting == WordWeighting::posterior_mean) {
      for (int k = lane; k < count; k += warp_lanes)
        out[k] = fmaxf(lambda(k) * normalisers[k].factor, least_weight);
    } else {
      float shift = -INFINITY;
      for (int k = lane; k < count; k += warp_lanes) {
        // Stored, because the largest must cancel exactly below, however the compiler fuses a second
        // evaluation.
        out[k] = normalisers[k].decay - exp_digamma(lambda(k)).decay;
        shift = fmaxf(shift, out[k]);
      }
      shift = warp_max(shift);
      float largest = 0;
      for (int k = lane; k < count; k += warp_lanes) {
        out[k] = exp_digamma(lambda(k)).factor * normalisers[k].factor * expf(out[k] - shift);
        largest = fmaxf(largest, out[k]);
      }
      largest = warp_max(largest);
      for (int k = lane; k < count; k += warp_lanes) out[k] = fmaxf(out[k] / largest, least_weight);
      log_scale = shift + logf(largest);
    }
    if (count + lane < weights.rows.extents[1]) out[count + lane] = 0;
    if (lane == 0) {
      weights.log_scales[row] = log_scale;
      weights.row_of_word[words[row]] = static_cast<std::int32_t>(row);
    }
  }
}

}  // namespace

void normalise_topics(const WeighCall& call, const Varying<RowNumbers>& numbers, const RowGrid& grid) {
  launch("normalise the topics", normalise_topics_kernel, grid.covering(call.topics.size()), call, numbers);
}

void weigh_rows(const WeighCall& call, const Varying<RowNumbers>& numbers, const RowGrid& grid) {
  launch("weigh the words", weigh_rows_kernel, grid.covering(call.weights.rows.extents[0] * warp_lanes), call,
         numbers);
}

}  // namespace infogeo::cuda
