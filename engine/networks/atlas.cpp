#include "engine/networks/atlas.hpp"

#include <algorithm>

#include "engine/io/errors.hpp"
#include "engine/networks/prediction.hpp"
#include "engine/networks/tangent_source.hpp"
#include "engine/runtime/signals.hpp"

namespace infogeo::networks {
namespace {

/// The start of the iteration. It is the same for every example and seed, so that a chart depends on its
/// example alone.
std::vector<float> random_frame(Index count, Index width) {
  std::vector<double> values(count * width);
  Random random(0, RandomUse::metric_examples, 0);
  for (double& value : values) value = random.uniform() - 0.5;
  orthonormalise_in_order({values.data(), count, width});
  return {values.begin(), values.end()};
}

/// The factors from standard units to the features' own, with a common scale left out.
std::vector<float> relative_scales(const Scaling& scaling) {
  const double largest = std::ranges::max(scaling.scale);
  std::vector<float> scales;
  for (const double scale : scaling.scale)
    scales.push_back(scale > 0 ? static_cast<float>(scale / largest) : 0);
  return scales;
}

/// A constant column is ignored, so the codes are not sensitive to it.
std::vector<float> weights_without_constant_columns(const Model& model) {
  std::vector<float> weights = model.weights;
  const Block<float> first = model.architecture.part(weights.data(), 0).without_last_column();
  for (Index i = 0; i < first.rows; ++i) {
    for (Index j = 0; j < first.columns; ++j) first[i][j] *= model.encoding.input.scale[j] > 0 ? 1 : 0;
  }
  return weights;
}

}  // namespace

Charts::Charts(Architecture encoder, Index count, Index iterations, Device& device)
    : encoder_(std::move(encoder)),
      count_(count),
      carried_(std::min(count + std::max<Index>(count / 2, 6), std::ranges::min(encoder_.widths))),
      iterations_(iterations),
      kernels_(device.networks<float>()),
      batched_(device.matrices<float>()),
      passes_(encoder_, device),
      start_(device, random_frame(carried_, encoder_.widths.back())),
      sides_{Buffer<float>(device), Buffer<float>(device)},
      small_(device),
      values_(device),
      statuses_(device) {}

Block<float> Charts::find_tangents(Block<const float> inputs, const float* weights) {
  weights_ = weights;
  examples_ = inputs.rows;
  passes_.forward(inputs, weights);
  kernels_.for_each_cell(cells::Activate<float>{{passes_.outputs()}, encoder_.activation});
  vectors_ = scratch_block(sides_[side_], examples_ * carried_, encoder_.widths.back());
  const Index size = start_.view().size();
  kernels_.for_each_cell(
      cells::Scale<float>{{{vectors_.data, examples_, size}}, 1, {start_.view().data, examples_, size, 0}});
  pull_back();
  for (Index iteration = 0; iteration < iterations_; ++iteration) {
    orthonormalise(false);
    push_through();
    orthonormalise(false);
    pull_back();
  }
  orthonormalise(true);
  return leading();
}

Block<float> Charts::find_left_vectors() {
  push_through();
  orthonormalise(true);
  return leading();
}

void Charts::push_through() {
  for (Index layer = 0; layer < encoder_.layers(); ++layer) {
    cross(encoder_.part(weights_, layer).without_last_column().transposed(), encoder_.outputs(layer));
    times_slopes(layer);
  }
}

void Charts::pull_back() {
  for (Index layer = encoder_.layers() - 1; layer >= 0; --layer) {
    times_slopes(layer);
    cross(encoder_.part(weights_, layer).without_last_column(), encoder_.widths[layer]);
  }
}

void Charts::times_slopes(Index layer) {
  const Block<const float> codes =
      layer + 1 < encoder_.layers() ? passes_.inputs()[layer + 1] : passes_.outputs();
  for (Index k = 0; k < carried_; ++k) {
    const Block<float> of_each{vectors_[k], examples_, vectors_.columns, carried_ * vectors_.columns};
    kernels_.for_each_cell(cells::TimesSlope<float>{{of_each}, encoder_.activation, codes});
  }
}

void Charts::cross(Block<const float> matrix, Index width) {
  side_ = 1 - side_;
  const Block<float> out = scratch_block(sides_[side_], vectors_.rows, width);
  kernels_.dense().gemm(vectors_, matrix, out);
  vectors_ = out;
}

// By the Gram matrix's eigenvectors, which in the last round is the Rayleigh-Ritz step.
void Charts::orthonormalise(bool is_last) {
  const auto n = static_cast<int>(carried_);
  const auto width = static_cast<int>(vectors_.columns);
  const Index square = carried_ * carried_;
  float* memory = small_.resize(examples_ * (2 * square + n)).data;
  const Rows<float> grams{memory, square};
  const Rows<float> axes{grams[examples_], square};
  const Rows<float> eigenvalues{axes[examples_], n};
  const Rows<const float> in{vectors_.data, carried_ * width};
  batched_.dense().gemm_batched(examples_, {in, false, in, true, grams, n, n, width});
  batched_.decompose(
      {grams, examples_, n, std::numeric_limits<float>::epsilon(), statuses_.resize(examples_).data}, {},
      {.vectors = axes, .values = eigenvalues});
  kernels_.for_each_cell(cells::RankVectors<float>{{scratch_block(values_, examples_, n)},
                                                   eigenvalues.data,
                                                   axes.data,
                                                   grams.data,
                                                   is_last ? 1e-5F : 1e-6F,
                                                   is_last});
  side_ = 1 - side_;
  vectors_ = scratch_block(sides_[side_], vectors_.rows, width);
  batched_.dense().gemm_batched(examples_,
                                {grams, false, in, false, {vectors_.data, in.stride}, n, width, n});
}

void write_atlas(const Model& model, const ExampleSource& source, const AtlasOptions& options,
                 ResultStream& stream, Runtime& runtime) {
  const Architecture encoder = model.architecture.first_layers(options.layer);
  Device& device = runtime.device();
  const Buffer<float> weights(device, weights_without_constant_columns(model));
  const std::vector<float> scales = relative_scales(model.encoding.input);
  Charts charts(encoder, options.count, options.iterations, device);
  Upload<float> upload(device);
  Buffer<float> packed(device);
  const auto stage = [&](const std::string& part, Block<const float> block) {
    device.networks<float>().for_each_cell(
        cells::Scale<float>{{scratch_block(packed, block.rows, block.columns)}, 1, block});
    const std::span staged = stream.stage<float>(part, block.size());
    device.read(staged.data(), packed.view().data, staged.size_bytes());
    return staged;
  };
  const Index at_once =
      ceil_div(device.is_host() ? 1 << 21 : 1 << 25, charts.carried() * std::ranges::max(encoder.widths));
  stream.for_whole_batches(
      "finding tangents", "examples", source.rows(), std::min<Index>(at_once, 4096), [&](BatchRanges batch) {
        const Range rows = batch.now;
        throw_if_interrupted();
        source.read<float>(rows, model.encoding, upload.stage(rows.size() * encoder.inputs(0)).data(),
                           nullptr);
        const std::span tangents = stage(
            "result",
            charts.find_tangents({upload.send().data, rows.size(), encoder.inputs(0)}, weights.view().data));
        const std::span values = stage("singular_values", charts.values());
        const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
        if (bad != values.end())
          throw input_error("the network overflows on {}\nCheck its units.",
                            source.features().item_name(rows.first + (bad - values.begin()) / options.count));
        for (auto row = tangents.begin(); row != tangents.end(); row += std::ssize(scales))
          std::ranges::transform(scales, std::span(row, scales.size()), row, std::multiplies());
      });
}

}  // namespace infogeo::networks
