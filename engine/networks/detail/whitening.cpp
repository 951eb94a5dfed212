#include "engine/networks/detail/whitening.hpp"

#include <algorithm>
#include <numeric>

#include "engine/io/errors.hpp"
#include "engine/networks/matrix_set.hpp"

namespace infogeo::networks {

namespace {

[[noreturn]] void refuse_large_features() {
  throw input_error("the features are too large to square\nLeave out {}.", key("scaling", "none"));
}

}  // namespace

Whitening::Whitening(Index features, bool wanted, State& state, Runtime& runtime)
    : runtime_(runtime),
      kernels_(runtime.device().networks<float>()),
      wanted_(wanted),
      order_(wanted && features <= 8192 ? features : 0),
      memory_(runtime.device(), order_ * order_) {
  state.keep("feature_factor", memory_);
  state.keep("feature_shrinkage", shrinkage_);
}

void Whitening::fit(Examples& examples, std::vector<std::int32_t> training, double damping) {
  if (!wanted_) return;
  shuffle(training, Random(runtime_.seed(), RandomUse::whitening_sample, 0));
  training.resize(std::min(std::ssize(training), std::max<Index>(16384, 8 * order_)));
  if (order_ == 0) {
    const double largest = largest_moment(examples, training);
    if (!std::isfinite(largest)) refuse_large_features();
    shrinkage_ = largest > 0 ? static_cast<float>(1 / std::sqrt(largest)) : 1;
    return;
  }
  const MatrixSet<float> moments({{order_, order_}}, runtime_);
  examples.for_each_batch(training, [&](const Batch& batch) {
    kernels_.dense().syrk(batch.inputs.without_last_column(), moments[0],
                          1 / static_cast<float>(training.size()));
  });
  moments.sum_triangles();

  // One rank's factor goes to all, since their features must mean the same.
  MatrixSet<float> factor(moments.shapes(), runtime_);
  const auto factorise = [&](Index /*only*/, int* status) {
    kernels_.for_each_row(rows::Damp<float>{{factor[0]}, moments[0], static_cast<float>(damping), 1e-20F});
    kernels_.dense().potrf(factor[0], status);
    kernels_.for_each_cell(cells::Mirror<float>{{factor[0]}});
  };
  for (; factor.share_out(moments, factorise); damping *= 10) {
    if (damping > 1) refuse_large_features();
  }
  runtime_.device().copy(lower_.data, factor[0].data, memory_.view().bytes());
}

/// The largest eigenvalue of the features' second moments, by power iteration.
double Whitening::largest_moment(Examples& examples, const std::vector<std::int32_t>& sample) const {
  Device& device = runtime_.device();
  const Index n = examples.inputs().columns - 1;
  std::vector<float> direction(n);
  Random random(runtime_.seed(), RandomUse::whitening_sample, 1);
  for (float& value : direction) value = static_cast<float>(random.uniform() - 0.5);
  Buffer<float> projections(device);
  double length = 0;
  for (int iteration = 0; iteration < 8; ++iteration) {
    const Buffer<float> in(device, direction);
    const DeviceVector out(device, n);
    examples.for_each_batch(sample, [&](const Batch& batch) {
      const Block<const float> x = batch.inputs.without_last_column();
      const Block<float> along{projections.resize(x.rows).data, x.rows, 1};
      kernels_.dense().gemm(x, {in.view().data, n, 1}, along);
      kernels_.dense().gemm(along.transposed(), x, out.row(), 1 / static_cast<float>(sample.size()), 1);
    });
    runtime_.collective().sum(out.view());
    direction = out.to_host();
    length = std::sqrt(std::inner_product(direction.begin(), direction.end(), direction.begin(), 0.0));
    if (length == 0) break;
    for (float& value : direction) value = static_cast<float>(value / length);
  }
  return length;
}

void Whitening::shrink(Block<float> values) const {
  if (shrinkage_ != 1) kernels_.for_each_cell(cells::Scale<float>{{values}, shrinkage_, values});
}

void Whitening::apply(Block<float> rows) const {
  shrink(rows);
  if (order_ > 0) kernels_.dense().trsm(rows, lower_.transposed());
}

void Whitening::undo(Block<float> weights) const {
  shrink(weights.without_last_column());
  if (order_ > 0) kernels_.dense().trsm(weights.without_last_column(), lower_);
}

void Whitening::adapt(Block<float> weights) const {
  const Block<float> matrix = weights.without_last_column();
  kernels_.for_each_cell(cells::Scale<float>{{matrix}, 1 / shrinkage_, matrix});
  if (order_ == 0) return;
  const DeviceVector memory(runtime_.device(),
                            order_ * order_);  // no product heeds a triangle, but a division does
  const Block<float> inverse{memory.data(), order_, order_};
  kernels_.for_each_cell(cells::Fill<float>{{inverse}, 0, 1});
  kernels_.dense().trsm(inverse, lower_);
  kernels_.dense().trsm(matrix, inverse);
}

}  // namespace infogeo::networks
