#include "engine/networks/detail/whitening.hpp"

#include <algorithm>

#include "engine/networks/matrix_set.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {

Whitening::Whitening(Index features, bool wanted, State& state, Runtime& runtime)
    : runtime_(runtime),
      kernels_(runtime.device().networks<float>()),
      order_(wanted && features <= 8192 ? features : 0),
      memory_(runtime.device(), order_ * order_) {
  state.keep("feature_factor", memory_);
}

void Whitening::fit(Examples& examples, std::vector<std::int32_t> training, double damping) {
  if (order_ == 0) return;
  shuffle(training, Random(runtime_.seed(), RandomUse::whitening_sample, 0));
  training.resize(std::min(std::ssize(training), std::max<Index>(16384, 8 * order_)));
  const MatrixSet<float> moments({{order_, order_}}, runtime_);
  examples.for_each_batch(training, [&](const Batch& batch) {
    kernels_.add_gram(batch.inputs.without_last_column(), moments[0],
                      1 / static_cast<float>(training.size()));
  });
  moments.sum_triangles();

  // One rank's factor goes to all, since their features must mean the same.
  MatrixSet<float> factor(moments.shapes(), runtime_);
  const auto factorise = [&](Index /*only*/, int* status) {
    kernels_.for_each_row(rows::Damp<float>{{factor[0]}, moments[0], static_cast<float>(damping), 1e-20F});
    kernels_.cholesky(factor[0], status);
    kernels_.for_each_cell(cells::Mirror<float>{{factor[0]}});
  };
  for (; factor.share_out(moments, factorise); damping *= 10) {
    if (damping > 1) throw InputError("the features are too large to square\nLeave out --scaling none.");
  }
  runtime_.device().copy(lower_.data, factor[0].data, memory_.view().bytes());
}

void Whitening::apply(const Examples& examples) const {
  if (order_ > 0) kernels_.divide(examples.inputs().without_last_column(), lower_.transposed());
}

void Whitening::undo(Block<float> weights) const {
  if (order_ > 0) kernels_.divide(weights.without_last_column(), lower_);
}

}  // namespace infogeo::networks
