#include "infogeo/fisher.hpp"

#include <fmt/ranges.h>

#include "drivers/library/callers_place.hpp"
#include "engine/io/errors.hpp"
#include "engine/networks/assembly.hpp"

namespace infogeo::fisher {
namespace {

using Shapes = std::vector<std::array<Index, 2>>;

Shapes shapes_of_layers(std::span<const Layer> layers) {
  if (layers.empty()) throw InputError("fisher::Assembly needs at least one layer");
  Shapes shapes;
  for (const auto [outputs, inputs] : layers) {
    if (std::min(outputs, inputs) < 1 || std::max(outputs, inputs) > Index{1} << 24)
      throw input_error(
          "fisher::Assembly: layer {} has {} outputs and {} inputs, and needs 1 to 2^24 of each",
          shapes.size(), outputs, inputs);
    shapes.push_back({outputs, inputs});
  }
  return shapes;
}

networks::FisherForm engine_form(Form form) {
  using enum networks::FisherForm;
  return std::array{kronecker, blocks, exact, diagonal}.at(static_cast<std::size_t>(form));
}

template <class T>
void require_shapes(const char* name, std::span<const View<T, 2>> views, std::size_t count,
                    const auto& shape_of) {
  if (views.size() != count)
    throw input_error("fisher::Assembly: {} has {} matrices, and needs {}", name, views.size(), count);
  for (std::size_t k = 0; k < count; ++k) {
    const std::array<Index, 2> shape = shape_of(k);
    if (!std::ranges::equal(views[k].extents, shape))
      throw input_error("fisher::Assembly: {}[{}] has the shape [{}], and needs {}", name, k,
                        fmt::join(views[k].extents, ", "), shape);
    if (views[k].data == nullptr && views[k].size() > 0)
      throw input_error("fisher::Assembly: {}[{}] has no memory", name, k);
  }
}

}  // namespace

template <class Real>
struct Assembly<Real>::State {
  State(Device& device, Form form, const Shapes& shapes, const Communicator& communicator)
      : place(device, communicator,
              fmt::format("fisher {} {} {}", static_cast<int>(form), shapes, sizeof(Real))),
        layers(shapes),
        sums(engine_form(form), layers, place.runtime()),
        inputs(layers.size()),
        deltas(layers.size()) {
    place.runtime().collective();  // its start waits for the device
  }

  library::CallersPlace place;
  Shapes layers;
  networks::FisherAssembly<Real> sums;
  std::vector<Block<const Real>> inputs;
  std::vector<Block<const Real>> deltas;
  Index rows = 0;
};

template <class Real>
Assembly<Real>::Assembly(Device& device, Form form, std::span<const Layer> layers,
                         const Communicator& communicator)
    : state_(std::make_unique<State>(device, form, shapes_of_layers(layers), communicator)) {}
template <class Real>
Assembly<Real>::Assembly(Assembly&&) noexcept = default;
template <class Real>
Assembly<Real>& Assembly<Real>::operator=(Assembly&&) noexcept = default;
template <class Real>
Assembly<Real>::~Assembly() = default;

template <class Real>
const Shapes& Assembly<Real>::shapes() const {
  return state_->sums.matrices().shapes();
}

template <class Real>
void Assembly<Real>::add(Batch inputs, Batch deltas) {
  State& state = *state_;
  const Index rows = inputs.empty() ? 0 : std::max<Index>(inputs[0].extents[0], 0);
  require_shapes("inputs", inputs, state.layers.size(),
                 [&](std::size_t k) { return std::array{rows, state.layers[k][1]}; });
  require_shapes("deltas", deltas, state.layers.size(),
                 [&](std::size_t k) { return std::array{rows, state.layers[k][0]}; });
  constexpr Index most_rows = Index{1} << 20;  // BLAS counts in 32 bits
  state.place.run([&] {
    for (Index first = 0; first < rows; first += most_rows) {
      const auto block_of = [&](View<const Real, 2> all) {
        return Block<const Real>{all[first], std::min(most_rows, rows - first), all.extents[1]};
      };
      std::ranges::transform(inputs, state.inputs.begin(), block_of);
      std::ranges::transform(deltas, state.deltas.begin(), block_of);
      state.sums.add_deltas(state.inputs, state.deltas);
      state.sums.end_rows(state.inputs);
    }
  });
  state.rows += rows;
}

template <class Real>
Index Assembly<Real>::finish(std::span<const View<Real, 2>> out) {
  State& state = *state_;
  Runtime& runtime = state.place.runtime();
  runtime.ranks().on_each(
      [&] { require_shapes("out", out, shapes().size(), [&](std::size_t k) { return shapes()[k]; }); });
  const Index rows = runtime.ranks().sum(std::exchange(state.rows, 0));
  if (rows == 0) throw InputError("fisher::Assembly: no rows have been added");
  state.place.run([&] {
    state.sums.finish(rows);
    for (Index k = 0; const View<Real, 2>& matrix : out)
      runtime.device().copy(matrix.data, state.sums.matrices()[k++].data, matrix.bytes());
    state.sums.clear();
  });
  return rows;
}

template class Assembly<float>;
template class Assembly<double>;

}  // namespace infogeo::fisher
