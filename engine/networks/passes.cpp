#include "engine/networks/passes.hpp"

namespace infogeo::networks {

template <class Real>
Passes<Real>::Passes(Architecture architecture, Device& device)
    : architecture_(std::move(architecture)),
      kernels_(device.networks<Real>()),
      memory_(device),
      inputs_(architecture_.layers()),
      hidden_(architecture_.layers() - 1),
      deltas_(architecture_.layers()) {}

template <class Real>
void Passes<Real>::lay_out(Index rows) {
  const auto padded = [](Index width) { return round_up(width + 1, 16); };  // rows start on cache lines
  const bool grows = rows > capacity_;
  if (grows) {
    capacity_ = with_headroom(rows);
    Index width = 0;
    for (Index layer = 0; layer < architecture_.layers(); ++layer)
      width += 2 * padded(architecture_.outputs(layer));
    kernels_.for_each_cell(
        cells::Fill<Real>{{{memory_.resize_exactly(capacity_ * width).data, capacity_, width}}, 1});
  }
  Real* next = memory_.view().data;
  const auto block = [&](Index width) {
    return Block<Real>{std::exchange(next, next + capacity_ * padded(width)), rows, width, padded(width)};
  };
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    const Index width = architecture_.outputs(layer);
    deltas_[layer] = block(width);
    outputs_ = block(width);
    if (layer + 1 == architecture_.layers()) break;
    hidden_[layer] = outputs_;
    inputs_[layer + 1] = outputs_.some_columns(0, width + 1);  // the padding holds ones
  }
}

template <class Real>
void Passes<Real>::forward(Block<const Real> rows, const Real* weights, Interposer<Real>* interposer) {
  lay_out(rows.rows);
  inputs_[0] = rows;
  weights_ = weights;
  interposer_ = interposer;
  const Index last = architecture_.layers() - 1;
  for (Index layer = 0; layer < last; ++layer) {
    kernels_.dense().gemm(inputs_[layer], architecture_.part(weights, layer).transposed(), hidden_[layer]);
    if (interposer != nullptr) interposer->forward(layer, hidden_[layer]);
    kernels_.for_each_cell(cells::Activate<Real>{{hidden_[layer]}, architecture_.activation});
  }
  kernels_.dense().gemm(inputs_[last], architecture_.part(weights, last).transposed(), outputs_);
}

template <class Real>
void Passes<Real>::backward() {
  for (Index layer = architecture_.layers() - 2; layer >= 0; --layer) {
    kernels_.dense().gemm(deltas_[layer + 1], architecture_.part(weights_, layer + 1).without_last_column(),
                          deltas_[layer]);
    kernels_.for_each_cell(
        cells::TimesSlope<Real>{{deltas_[layer]}, architecture_.activation, hidden_[layer]});
    if (interposer_ != nullptr) interposer_->backward(layer, deltas_[layer]);
  }
}

template <class Real>
void Passes<Real>::gradient(Real* out, Real keep) {
  for (Index layer = 0; layer < architecture_.layers(); ++layer)
    kernels_.dense().gemm(deltas_[layer].transposed(), inputs_[layer], architecture_.part(out, layer), 1,
                          keep);
}

template <class Real>
void Passes<Real>::push_forward(const Real* direction) {
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    kernels_.dense().gemm(inputs_[layer], architecture_.part(direction, layer).transposed(), deltas_[layer]);
    if (layer == 0) continue;
    kernels_.for_each_cell(
        cells::TimesSlope<Real>{{deltas_[layer - 1]}, architecture_.activation, hidden_[layer - 1]});
    kernels_.dense().gemm(deltas_[layer - 1],
                          architecture_.part(weights_, layer).without_last_column().transposed(),
                          deltas_[layer], 1, 1);
  }
}

template class Passes<float>;
template class Passes<double>;

}  // namespace infogeo::networks
