#include "engine/geometry/generate.hpp"

#include "engine/data/result_stream.hpp"
#include "engine/geometry/manifolds.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/matrices/planted.hpp"
#include "kernels/matrices/row_operations.hpp"

namespace infogeo::geometry {
namespace {

/// a <- root a root, symmetric bit for bit.
void move_to_centre(std::vector<double>& a, const double* root, int n) {
  std::vector<double> half(a.size());
  const Product<double> left{{root}, false, {a.data()}, false, {half.data()}, n, n, n};
  const Product<double> right{{half.data()}, false, {root}, false, {a.data()}, n, n, n};
  for (const Product<double>& product : {left, right}) {
    for (Index cell = 0; cell < product.columns(); ++cell) product(0, cell);
  }
  for (Index cell = 0; cell < std::ssize(a); ++cell) a[cell % n * n + cell / n] = a[cell];
}

template <class Real>
ArrayResult generate_as(const GenerateMatricesSettings& settings, Runtime& runtime) {
  const auto n = static_cast<int>(settings.size);
  const Index width = settings.size * n;
  ResultLayout layout{{settings.count}, {{"result", element_of<Real>(), {n, n}}}};
  layout.attributes = provenance(settings, "generate", {});
  layout.attributes["seed"] = runtime.seed();
  const bool labelled = settings.classes > 1;
  if (labelled) layout.parts.push_back({"labels", Element::int32});
  ResultStream stream(runtime, settings.output, {}, layout);

  std::vector<double> roots(labelled ? settings.classes * width : 0);
  for (Index label = 0; labelled && label < settings.classes; ++label)
    plant_matrix(n, std::sqrt(settings.condition), runtime.seed(), -1 - label, &roots[label * width]);
  stream.for_batches(
      "generating", settings.count, runtime.threads() * ceil_div(1 << 17, width), [&](Turn turn) {
        const std::span<Real> values = stream.stage<Real>("result", turn.now.size() * width);
        const std::span<std::int32_t> labels =
            labelled ? stream.stage<std::int32_t>("labels", turn.now.size()) : std::span<std::int32_t>();
        parallel_for(runtime.threads(), turn.now.size(), ceil_div(1 << 12, width),
                     [&](Index first, Index last, int /*thread*/) {
                       std::vector<double> matrix(width);
                       for (Index i = first; i < last; ++i) {
                         plant_matrix(n, settings.condition, runtime.seed(), turn.now.first + i,
                                      matrix.data());
                         if (labelled) {
                           labels[i] = static_cast<std::int32_t>((turn.now.first + i) % settings.classes);
                           move_to_centre(matrix, &roots[labels[i] * width], n);
                         }
                         std::ranges::copy(matrix, &values[i * width]);
                       }
                     });
      });
  stream.finish();
  return {settings.count, 0, result_shape(layout), element_of<Real>()};
}

}  // namespace

void GenerateMatricesSettings::declare(SettingList& list) {
  list.output(output, "The matrices, and their /labels if there are classes: .h5, .npy, .csv or .csv.gz")
      .required();
  list.integer("size", size, {1, largest_matrix}, "Rows of a matrix");
  list.integer("count", count, {1, Index{1} << 34}, "Number of matrices");
  list.real("condition", condition, {1, 1e14},
            "The most that a matrix's eigenvalues differ by, about its class's centre");
  list.integer("classes", classes, {1, 1000}, "Number of classes");
  list.choice("precision", precision, {"f32", "f64"}, "Of the result");
}

ArrayResult generate_matrices(const GenerateMatricesSettings& settings, Runtime& runtime) {
  return settings.precision == "f32" ? generate_as<float>(settings, runtime)
                                     : generate_as<double>(settings, runtime);
}

}  // namespace infogeo::geometry
