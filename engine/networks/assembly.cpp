#include "engine/networks/assembly.hpp"

#include <algorithm>

#include "engine/io/errors.hpp"

namespace infogeo::networks {
namespace {

using LayerShapes = std::vector<std::array<Index, 2>>;

LayerShapes shapes_of(FisherForm form, const LayerShapes& layers) {
  if (form == FisherForm::diagonal) return layers;
  std::vector<Index> orders(form == FisherForm::exact ? 1 : 0);
  for (const auto& [outputs, inputs] : layers) {
    if (form == FisherForm::kronecker) orders.insert(orders.end(), {inputs, outputs});
    if (form == FisherForm::blocks) orders.push_back(outputs * inputs);
    if (form == FisherForm::exact) orders[0] += outputs * inputs;
  }
  constexpr Index largest = 20000;  // LAPACK counts its workspace in 32 bits
  if (const Index order = std::ranges::max(orders); order > largest) {
    throw input_error(
        "this form of the Fisher needs a matrix of {} rows, and the limit is {}\nUse the form {}.", order,
        largest, form == FisherForm::kronecker ? "diagonal" : "kronecker or diagonal");
  }
  return MatrixSet<float>::squares(orders);
}

}  // namespace

template <class Real>
FisherAssembly<Real>::FisherAssembly(FisherForm form, Shapes layers, Runtime& runtime)
    : form_(form),
      layers_(std::move(layers)),
      kernels_(runtime.device().networks<Real>()),
      sums_(shapes_of(form, layers_), runtime),
      scratch_(runtime.device()),
      squares_(runtime.device()) {}

template <class Real>
void FisherAssembly<Real>::add_deltas(std::span<const Block<const Real>> inputs,
                                      std::span<const Block<const Real>> deltas) {
  const Index layers = std::ssize(layers_);
  const Index rows = deltas[0].rows;
  if (form_ == FisherForm::exact) return add_gradients(inputs, deltas, sums_[0]);
  if (form_ == FisherForm::diagonal && !std::exchange(rows_are_open_, true)) {
    Index width = 0;
    for (const Block<const Real>& delta : deltas) width += delta.columns;
    kernels_.for_each_cell(cells::Fill<Real>{{{squares_.resize(rows * width).data, rows, width}}});
  }
  for (Index layer = 0; layer < layers; ++layer) {
    if (form_ == FisherForm::kronecker) kernels_.dense().syrk(deltas[layer], sums_[2 * layer + 1]);
    if (form_ == FisherForm::blocks)
      add_gradients(inputs.subspan(layer, 1), deltas.subspan(layer, 1), sums_[layer]);
    if (form_ == FisherForm::diagonal)
      kernels_.for_each_cell(cells::AddSquare<Real>{{squared_deltas(layer, rows)}, deltas[layer]});
  }
}

template <class Real>
void FisherAssembly<Real>::end_rows(std::span<const Block<const Real>> inputs) {
  for (Index layer = 0; layer < std::ssize(layers_); ++layer) {
    const Block<const Real> input = inputs[layer];
    if (form_ == FisherForm::kronecker) kernels_.dense().syrk(input, sums_[2 * layer]);
    if (form_ != FisherForm::diagonal) continue;
    const Block<Real> squares{scratch_.resize(input.size()).data, input.rows, input.columns};
    kernels_.for_each_cell(cells::Fill<Real>{{squares}});
    kernels_.for_each_cell(cells::AddSquare<Real>{{squares}, input});
    kernels_.dense().gemm(squared_deltas(layer, input.rows).transposed(), squares, sums_[layer], 1, 1);
  }
  rows_are_open_ = false;
}

template <class Real>
Block<Real> FisherAssembly<Real>::squared_deltas(Index layer, Index rows) const {
  Real* start = squares_.view().data;
  for (Index earlier = 0; earlier < layer; ++earlier) start += rows * layers_[earlier][0];
  return {start, rows, layers_[layer][0]};
}

/// Writes out each row's gradient by these layers, a bounded number of rows at a time.
template <class Real>
void FisherAssembly<Real>::add_gradients(std::span<const Block<const Real>> inputs,
                                         std::span<const Block<const Real>> deltas, Block<Real> sum) {
  const Index at_once = (Index{1} << 24) / sum.rows;
  for (Index first = 0; first < deltas[0].rows; first += at_once) {
    const Index rows = std::min(at_once, deltas[0].rows - first);
    const Block<Real> gradients{scratch_.resize_exactly(rows * sum.rows).data, rows, sum.rows};
    Index start = 0;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      const Index width = deltas[k].columns * inputs[k].columns;
      kernels_.for_each_cell(cells::Outer<Real>{{gradients.some_columns(start, width)},
                                                deltas[k].some_rows(first, rows),
                                                inputs[k].some_rows(first, rows)});
      start += width;
    }
    kernels_.dense().syrk(gradients, sum);
  }
}

template <class Real>
void FisherAssembly<Real>::finish(Index rows) {
  form_ == FisherForm::diagonal ? sums_.sum_over_ranks() : sums_.sum_triangles();
  for (Index k = 0; k < sums_.count(); ++k)
    kernels_.for_each_cell(cells::Scale<Real>{{sums_[k]}, 1 / static_cast<Real>(rows), sums_[k]});
}

template <class Real>
std::string FisherAssembly<Real>::name(Index matrix) const {
  if (form_ == FisherForm::exact) return "fisher";
  if (form_ == FisherForm::kronecker)
    return fmt::format("layers/{}/{}_factor", matrix / 2, matrix % 2 == 0 ? "input" : "output");
  return fmt::format("layers/{}/{}", matrix, form_ == FisherForm::blocks ? "block" : "diagonal");
}

template class FisherAssembly<float>;
template class FisherAssembly<double>;

}  // namespace infogeo::networks
