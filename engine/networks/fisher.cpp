#include "engine/networks/fisher.hpp"

#include <algorithm>
#include <numeric>

#include "engine/io/errors.hpp"
#include "engine/networks/prediction.hpp"
#include "engine/runtime/progress.hpp"

namespace infogeo::networks {
namespace {

/// Hands `work` this rank's share of the rows, piece by piece. Collective.
void over_my_rows(Index rows, Index at_once, const Runtime& runtime, const std::function<void(Range)>& work) {
  const Ranks& ranks = runtime.ranks();
  const Range mine = Range{0, rows}.piece(ranks.rank(), ranks.size());
  Progress progress(runtime, "assembling", "examples", rows);
  ranks.on_each([&] {
    for (Index first = mine.first; first < mine.last; first += at_once) {
      work({first, std::min(first + at_once, mine.last)});
      progress.update(std::min((first + at_once - mine.first) * ranks.size(), rows));
    }
  });
}

template <class Real>
void stage_rows(const Items& items, Range rows, Block<Real> out, std::vector<double>& raw) {
  const Index width = items.array().item_size();
  raw.resize(rows.size() * width);
  finite_rows(items).read(rows, raw.data());
  for (Index i = 0; i < out.rows; ++i) std::fill(std::copy_n(&raw[i * width], width, out[i]), out[i + 1], 1);
}

}  // namespace

template <class Real>
void add_examples(FisherAssembly<Real>& assembly, const Model& model, const ExampleSource& source,
                  FisherKind kind, Runtime& runtime) {
  const Architecture& architecture = model.architecture;
  NetworkKernels<Real>& kernels = runtime.device().networks<Real>();
  Inference<Real> inference(model, source, runtime.device());
  Passes<Real>& passes = inference.passes();
  const Random stream(runtime.seed(), RandomUse::sampled_targets, 0);

  over_my_rows(source.rows(), inference.at_once(), runtime, [&](Range some) {
    inference.forward(some, kind == FisherKind::empirical);
    const std::vector<Block<const Real>> deltas(passes.deltas().begin(), passes.deltas().end());
    const cells::Into<Real> last{passes.deltas().back()};
    for (Index k = 0; k < (kind == FisherKind::expected ? architecture.widths.back() : 1); ++k) {
      if (kind == FisherKind::expected)
        kernels.for_each_row(rows::ExactDeltas<Real>{last, architecture.likelihood, passes.outputs(), k});
      if (kind == FisherKind::sampled)
        kernels.for_each_row(
            rows::SampleDeltas<Real>{last, architecture.likelihood, passes.outputs(), stream, some.first});
      passes.backward();
      assembly.add_deltas(passes.inputs(), deltas);
    }
    assembly.end_rows(passes.inputs());
  });
}

template <class Real>
void add_arrays(FisherAssembly<Real>& assembly, const std::vector<Items>& arrays, Runtime& runtime) {
  std::vector<Index> widths;
  for (const auto& [outputs, inputs] : assembly.layers()) widths.insert(widths.end(), {inputs, outputs});
  const Index width = std::reduce(widths.begin(), widths.end());
  Upload<Real> upload(runtime.device());
  std::vector<double> raw;

  over_my_rows(arrays[0].size(), rows_at_once(width, runtime.device()), runtime, [&](Range some) {
    Real* staged = upload.stage(some.size() * width).data();
    for (std::size_t k = 0; k < arrays.size(); staged += some.size() * widths[k++])
      stage_rows<Real>(arrays[k], some, {staged, some.size(), widths[k]}, raw);
    const Real* sent = upload.send().data;
    std::vector<Block<const Real>> blocks[2];
    for (std::size_t k = 0; k < arrays.size(); sent += some.size() * widths[k++])
      blocks[k % 2].push_back({sent, some.size(), widths[k]});
    assembly.add_deltas(blocks[0], blocks[1]);
    assembly.end_rows(blocks[0]);
  });
}

template <class Real>
FisherMatrices<Real>::FisherMatrices(const FisherAssembly<Real>& assembly, std::optional<double> damping,
                                     bool with_spectra, Runtime& runtime)
    : assembly_(assembly), damping_(damping), with_spectra_(with_spectra), runtime_(runtime) {
  require_finite_sums();
  if (assembly.form() == FisherForm::diagonal) return;
  if (damping_) {
    if (const auto failed = inverses_.emplace(matrices_.shapes(), runtime_).invert(matrices_, dampings())) {
      throw input_error("{} is singular to rounding, even with {} {}\nRaise that{}.", assembly_.name(*failed),
                        key("damping"), *damping_,
                        sizeof(Real) == 4 ? fmt::format(", or use {}", key("precision", "f64")) : "");
    }
  }
  if (with_spectra_) {
    auto shapes = matrices_.shapes();
    for (auto& shape : shapes) shape[1] = 1;
    find_spectra(spectra_.emplace(shapes, runtime_));
  }
}

template <class Real>
void FisherMatrices<Real>::require_finite_sums() const {
  runtime_.ranks().on_root([&] {
    for (Index k = 0; k < matrices_.count(); ++k) {
      if (std::ranges::all_of(matrices_.to_host(k), [](Real value) { return std::isfinite(value); }))
        continue;
      throw input_error("{} overflows\nScale the inputs down{}.", assembly_.name(k),
                        sizeof(Real) == 4 ? fmt::format(", or use {}", key("precision", "f64")) : "");
    }
  });
}

template <class Real>
void FisherMatrices<Real>::find_spectra(MatrixSet<Real>& values) const {
  Device& device = runtime_.device();
  Buffer<Real> copy(device);
  const std::optional<Index> failed = values.share_out(matrices_, [&](Index k, int* status) {
    const Index n = matrices_[k].rows;
    device.copy(copy.resize_exactly(n * n).data, matrices_[k].data, n * n * sizeof(Real));
    device.dense<Real>().eigh({copy.view().data, n, n}, false, values[k].data, status);
  });
  if (failed)
    throw Error(fmt::format("the eigenvalues of {} did not converge\nUse {}.", assembly_.name(*failed),
                            key("no-spectra")));
}

/// Kronecker factors share the damping by their mean eigenvalues (Martens and Grosse, 2015).
template <class Real>
std::vector<Damping> FisherMatrices<Real>::dampings() const {
  std::vector<Damping> all(matrices_.count(), {0, *damping_});
  if (assembly_.form() != FisherForm::kronecker) return all;
  const auto mean_eigenvalue = [&](Index k) {
    const std::vector<Real> matrix = matrices_.to_host(k);
    const Index n = matrices_[k].rows;
    double trace = 0;
    for (Index i = 0; i < n; ++i) trace += matrix[i * n + i];
    return trace / static_cast<double>(n);
  };
  for (Index k = 0; k < matrices_.count(); k += 2) {
    const double ratio = std::sqrt(mean_eigenvalue(k) / mean_eigenvalue(k + 1));
    const double balance = ratio > 0 && ratio < HUGE_VAL ? ratio : 1;
    all[k].absolute = std::sqrt(*damping_) * balance;
    all[k + 1].absolute = std::sqrt(*damping_) / balance;
  }
  return all;
}

template <class Real>
std::vector<Real> FisherMatrices<Real>::inverse(Index k) const {
  if (inverses_) return inverses_->to_host(k);
  std::vector<Real> diagonal = matrices_.to_host(k);
  for (Real& value : diagonal) value = static_cast<Real>(1 / (value + *damping_));
  return diagonal;
}

template <class Real>
std::vector<Real> FisherMatrices<Real>::eigenvalues(Index k) const {
  std::vector<Real> values = (spectra_ ? *spectra_ : matrices_).to_host(k);
  std::ranges::sort(values, std::greater());
  return values;
}

template <class Real>
MatrixSummary FisherMatrices<Real>::write(Hdf5File& file, Index k) const {
  MatrixSummary summary{assembly_.name(k), {matrices_[k].rows, matrices_[k].columns}};
  const std::string path = "/" + summary.name;
  file.write(path, matrices_.to_host(k), summary.shape);
  if (damping_) file.write(path + "_inverse", inverse(k), summary.shape);
  if (!with_spectra_) return summary;

  const std::vector<Real> values = eigenvalues(k);
  file.write(path + "_eigenvalues", values);
  // A diagonal's entries are exact however small.
  const double rounding =
      spectra_ ? std::numeric_limits<Real>::epsilon() * static_cast<double>(values.size()) : 0;
  summary.largest = values[0];
  summary.rank =
      std::ranges::count_if(values, [&](Real value) { return value > rounding * std::abs(summary.largest); });
  if (summary.rank > 0) summary.condition = summary.largest / values[summary.rank - 1];
  file.set_attributes({{"rank", summary.rank}, {"condition", summary.condition}}, path);
  return summary;
}

template class FisherMatrices<float>;
template class FisherMatrices<double>;
template void add_examples(FisherAssembly<float>&, const Model&, const ExampleSource&, FisherKind, Runtime&);
template void add_examples(FisherAssembly<double>&, const Model&, const ExampleSource&, FisherKind, Runtime&);
template void add_arrays(FisherAssembly<float>&, const std::vector<Items>&, Runtime&);
template void add_arrays(FisherAssembly<double>&, const std::vector<Items>&, Runtime&);

}  // namespace infogeo::networks
