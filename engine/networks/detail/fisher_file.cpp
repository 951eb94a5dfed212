#include "engine/networks/detail/fisher_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

const std::vector<std::string> form_names = {"kronecker", "blocks", "exact", "diagonal"};

FisherForm form_named(const std::string& name) {
  return static_cast<FisherForm>(std::ranges::find(form_names, name) - form_names.begin());
}

}  // namespace

void FisherFileSettings::declare(SettingList& list) {
  list.output(output, "The matrices, as HDF5").required();
  list.choice("form", form, form_names,
              "Each layer's Kronecker factors or exact block, the whole matrix, or its diagonal");
  list.real("damping", damping, {1e-300, 1e30},
            "Also write the inverses, with this added to the Fisher's diagonal")
      .by_default("none");
  list.flag("no-spectra", no_spectra, "Leave out the eigenvalues, ranks and condition numbers");
}

template <class Real>
FisherFile<Real>::FisherFile(const FisherFileSettings& settings, typename FisherAssembly<Real>::Shapes layers,
                             const std::vector<std::string>& inputs, Runtime& runtime)
    : settings_(settings),
      runtime_(runtime),
      assembly_(form_named(settings.form), std::move(layers), runtime) {
  runtime.collective();
  runtime.ranks().on_root([&] {
    const std::string& path = settings.output.label;
    if (path.ends_with(".npy") || path.ends_with(".csv") || path.ends_with(".csv.gz"))
      throw InputError(fmt::format(
          "{} {} names a format for one array, but there are several\nGive a name that ends in .h5.",
          key("output"), path));
    output_.emplace(settings.output, inputs)
        .require_space(static_cast<Index>(matrices_.memory().view().bytes()) * (settings.damping ? 2 : 1));
  });
}

template <class Real>
FisherSummary FisherFile<Real>::finish(Index examples, const Attributes& attributes) {
  assembly_.finish(examples);
  runtime_.device().synchronize();
  FisherSummary summary{examples, clock_.seconds()};
  require_finite_sums();

  std::optional<MatrixSet<Real>> spectra;
  std::optional<MatrixSet<Real>> inverses;
  if (assembly_.form() != FisherForm::diagonal && settings_.damping) {
    if (const auto failed = inverses.emplace(matrices_.shapes(), runtime_).invert(matrices_, dampings())) {
      throw InputError(
          fmt::format("{} is singular to rounding, even with {} {}\nRaise that{}.", assembly_.name(*failed),
                      key("damping"), *settings_.damping,
                      sizeof(Real) == 4 ? fmt::format(", or use {}", key("precision", "f64")) : ""));
    }
  }
  if (assembly_.form() != FisherForm::diagonal && !settings_.no_spectra) {
    auto shapes = matrices_.shapes();
    for (auto& shape : shapes) shape[1] = 1;
    find_spectra(spectra.emplace(shapes, runtime_));
  }

  runtime_.ranks().on_root([&] {
    Hdf5File file = Hdf5File::create(*output_, fisher_format);
    for (Index k = 0; k < matrices_.count(); ++k)
      summary.matrices.push_back(
          write(file, k, spectra ? &*spectra : nullptr, inverses ? &*inverses : nullptr));
    file.set_attributes(attributes);
    file.set_attributes({{"examples", examples}, {"seed", runtime_.seed()}});
    file.close();
    output_->publish();
  });
  return summary;
}

template <class Real>
void FisherFile<Real>::require_finite_sums() const {
  runtime_.ranks().on_root([&] {
    for (Index k = 0; k < matrices_.count(); ++k) {
      if (std::ranges::all_of(matrices_.to_host(k), [](Real value) { return std::isfinite(value); }))
        continue;
      throw InputError(
          fmt::format("{} overflows\nScale the inputs down{}.", assembly_.name(k),
                      sizeof(Real) == 4 ? fmt::format(", or use {}", key("precision", "f64")) : ""));
    }
  });
}

template <class Real>
void FisherFile<Real>::find_spectra(MatrixSet<Real>& values) const {
  Device& device = runtime_.device();
  Buffer<Real> copy(device);
  const std::optional<Index> failed = values.share_out(matrices_, [&](Index k, int* status) {
    const Index n = matrices_[k].rows;
    device.copy(copy.resize_exactly(n * n).data, matrices_[k].data, n * n * sizeof(Real));
    device.networks<Real>().eigen({copy.view().data, n, n}, false, values[k].data, status);
  });
  if (failed)
    throw Error(fmt::format("the eigenvalues of {} did not converge\nUse {}.", assembly_.name(*failed),
                            key("no-spectra")));
}

/// Kronecker factors share it by their mean eigenvalues (Martens and Grosse, 2015).
template <class Real>
std::vector<Damping> FisherFile<Real>::dampings() const {
  std::vector<Damping> all(matrices_.count(), {0, *settings_.damping});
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
    all[k].absolute = std::sqrt(*settings_.damping) * balance;
    all[k + 1].absolute = std::sqrt(*settings_.damping) / balance;
  }
  return all;
}

template <class Real>
MatrixSummary FisherFile<Real>::write(Hdf5File& file, Index k, const MatrixSet<Real>* spectra,
                                      const MatrixSet<Real>* inverses) const {
  MatrixSummary summary{assembly_.name(k), {matrices_[k].rows, matrices_[k].columns}};
  const std::string path = "/" + summary.name;
  std::vector<Real> values = matrices_.to_host(k);
  file.write(path, values, summary.shape);

  if (settings_.damping) {
    std::vector<Real> inverse = inverses != nullptr ? inverses->to_host(k) : values;
    if (inverses == nullptr) {
      for (Real& value : inverse) value = static_cast<Real>(1 / (value + *settings_.damping));
    }
    file.write(path + "_inverse", inverse, summary.shape);
  }
  if (settings_.no_spectra) return summary;

  if (spectra != nullptr) values = spectra->to_host(k);
  std::ranges::sort(values, std::greater());
  file.write(path + "_eigenvalues", values);
  // A diagonal's entries are exact however small.
  const double rounding =
      spectra != nullptr ? std::numeric_limits<Real>::epsilon() * static_cast<double>(values.size()) : 0;
  summary.largest = values[0];
  summary.rank =
      std::ranges::count_if(values, [&](Real value) { return value > rounding * std::abs(summary.largest); });
  if (summary.rank > 0) summary.condition = summary.largest / values[summary.rank - 1];
  file.set_attributes({{"rank", summary.rank}, {"condition", summary.condition}}, path);
  return summary;
}

template class FisherFile<float>;
template class FisherFile<double>;

}  // namespace infogeo::networks
