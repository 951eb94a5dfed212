#include "infogeo/fisher.hpp"

#include <fmt/ranges.h>

#include "drivers/library/callers_place.hpp"
#include "engine/io/errors.hpp"
#include "engine/networks/fisher.hpp"

namespace infogeo::fisher {
namespace {

using Shapes = std::vector<std::array<Index, 2>>;

Shapes shapes_of_layers(std::span<const Layer> layers) {
  if (layers.empty()) throw InputError("fisher::Assembly needs at least one layer");
  Shapes shapes;
  for (const auto [outputs, inputs, has_bias] : layers) {
    if (std::min(outputs, inputs) < 1 || std::max(outputs, inputs) > Index{1} << 24)
      throw input_error(
          "fisher::Assembly: layer {} has {} outputs and {} inputs, and needs 1 to 2^24 of each",
          shapes.size(), outputs, inputs);
    shapes.push_back({outputs, inputs + (has_bias ? 1 : 0)});
  }
  return shapes;
}

networks::FisherForm engine_form(Form form) {
  using enum networks::FisherForm;
  return std::array{kronecker, blocks, exact, diagonal}.at(static_cast<std::size_t>(form));
}

template <class Array>
void require_shapes(const char* name, std::span<const Array> views, std::size_t count, const auto& shape_of) {
  if (views.size() != count)
    throw input_error("fisher::Assembly: {} has {} matrices, and needs {}", name, views.size(), count);
  for (std::size_t k = 0; k < count; ++k) {
    const auto shape = shape_of(k);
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
  State(Device& device, Form form, std::span<const Layer> given, const Communicator& communicator)
      : place(device, communicator,
              fmt::format("fisher {} {} {}", static_cast<int>(form), shapes_of_layers(given), sizeof(Real))),
        layers(given.begin(), given.end()),
        sums(engine_form(form), shapes_of_layers(given), place.runtime()),
        inputs(layers.size()),
        deltas(layers.size()),
        with_ones(device) {
    place.runtime().collective();  // its start waits for the device
  }

  /// Points the `inputs` of the layers that have biases at copies with a column of ones.
  void append_ones() {
    Index size = 0;
    for (const Layer& layer : layers) size += layer.has_bias ? inputs[0].rows * (layer.inputs + 1) : 0;
    Real* next = with_ones.resize(size).data;
    NetworkKernels<Real>& kernels = place.runtime().device().template networks<Real>();
    for (std::size_t k = 0; k < layers.size(); ++k) {
      if (!layers[k].has_bias) continue;
      const Block<Real> copy{next, inputs[k].rows, inputs[k].columns + 1};
      kernels.for_each_cell(cells::Scale<Real>{{copy.without_last_column()}, 1, inputs[k]});
      kernels.for_each_cell(cells::Fill<Real>{{copy.some_columns(inputs[k].columns, 1)}, 1});
      inputs[k] = copy;
      next += copy.size();
    }
  }

  /// Takes the means and copies them to `out`. It clears the sums after `use`, even if that throws.
  Index finish(std::span<const View<Real, 2>> out, const auto& use) {
    Runtime& runtime = place.runtime();
    const Shapes& shapes = sums.matrices().shapes();
    runtime.ranks().on_each(
        [&] { require_shapes("out", out, shapes.size(), [&](std::size_t k) { return shapes[k]; }); });
    const Index all_rows = runtime.ranks().sum(std::exchange(rows, 0));
    if (all_rows == 0) throw InputError("fisher::Assembly: no rows have been added");
    place.run([&] {
      sums.finish(all_rows);
      for (Index k = 0; const View<Real, 2>& matrix : out)
        runtime.device().copy(matrix.data, sums.matrices()[k++].data, matrix.bytes());
      try {
        use();
      } catch (const Error&) {
        sums.clear();
        throw;
      }
      sums.clear();
    });
    return all_rows;
  }

  library::CallersPlace place;
  std::vector<Layer> layers;
  networks::FisherAssembly<Real> sums;
  std::vector<Block<const Real>> inputs;
  std::vector<Block<const Real>> deltas;
  Buffer<Real> with_ones;
  Index rows = 0;
};

template <class Real>
Assembly<Real>::Assembly(Device& device, Form form, std::span<const Layer> layers,
                         const Communicator& communicator)
    : state_(std::make_unique<State>(device, form, layers, communicator)) {}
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
                 [&](std::size_t k) { return std::array{rows, state.layers[k].inputs}; });
  require_shapes("deltas", deltas, state.layers.size(),
                 [&](std::size_t k) { return std::array{rows, state.layers[k].outputs}; });
  constexpr Index most_rows = Index{1} << 20;  // BLAS counts in 32 bits
  state.place.run([&] {
    for (Index first = 0; first < rows; first += most_rows) {
      const auto block_of = [&](View<const Real, 2> all) {
        return Block<const Real>{all[first], std::min(most_rows, rows - first), all.extents[1]};
      };
      std::ranges::transform(inputs, state.inputs.begin(), block_of);
      std::ranges::transform(deltas, state.deltas.begin(), block_of);
      state.append_ones();
      state.sums.add_deltas(state.inputs, state.deltas);
      state.sums.end_rows(state.inputs);
    }
  });
  state.rows += rows;
}

template <class Real>
Index Assembly<Real>::finish(std::span<const View<Real, 2>> out) {
  return state_->finish(out, [] {});
}

template <class Real>
Index Assembly<Real>::finish(std::span<const View<Real, 2>> out, const Analysis<Real>& analysis) {
  Runtime& runtime = state_->place.runtime();
  const bool with_spectra = !analysis.eigenvalues.empty();
  const bool with_inverses = !analysis.inverses.empty();
  library::SessionState::agree_on(
      fmt::format("fisher {} {} {}", with_spectra, with_inverses, analysis.damping), runtime.ranks());
  runtime.ranks().on_each([&] {
    const bool is_diagonal = state_->sums.form() == networks::FisherForm::diagonal;
    require_shapes(
        "eigenvalues", analysis.eigenvalues, with_spectra ? shapes().size() : 0,
        [&](std::size_t k) { return std::array{shapes()[k][0] * (is_diagonal ? shapes()[k][1] : 1)}; });
    require_shapes("inverses", analysis.inverses, with_inverses ? shapes().size() : 0,
                   [&](std::size_t k) { return shapes()[k]; });
    if (with_inverses) library::require_within("damping", analysis.damping, 1e-300, 1e30);
  });
  return state_->finish(out, [&] {
    const networks::FisherMatrices<Real> matrices(
        state_->sums, with_inverses ? std::optional(analysis.damping) : std::nullopt, with_spectra, runtime);
    for (Index k = 0; const View<Real>& values : analysis.eigenvalues)
      runtime.device().write(values.data, matrices.eigenvalues(k++).data(), values.bytes());
    for (Index k = 0; const View<Real, 2>& inverse : analysis.inverses)
      runtime.device().write(inverse.data, matrices.inverse(k++).data(), inverse.bytes());
  });
}

template class Assembly<float>;
template class Assembly<double>;

}  // namespace infogeo::fisher
