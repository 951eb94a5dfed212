#include "engine/networks/detail/batch_norm.hpp"

#include <algorithm>

namespace infogeo::networks {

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
    const Vector& running = layers_.emplace_back(runtime.device(), width, start).running;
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

}  // namespace infogeo::networks
