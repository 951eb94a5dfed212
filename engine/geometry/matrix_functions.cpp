#include "engine/geometry/matrix_functions.hpp"

#include "engine/data/item_results.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/spd/algebra.hpp"
#include "engine/geometry/spd/diagnosis.hpp"

#include <fmt/format.h>
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
ArrayResult apply_function_as(const FunctionSettings& settings, const Items& items, Runtime& runtime) {
  const int n = matrix_order(items.array());
  const std::array names = {"identity", "exp", "log", "sqrt", "invsqrt", "pow"};
  const ResultLayout layout = layout_for(items, {{"result", element_of<Real>(), {n, n}}}, settings.arrays,
                                         provenance(settings, names.at(settings.function.kind), {items}));
  ResultStream stream(runtime, settings.output, paths_of({items}), layout);
  Algebra<Real> algebra(runtime.device(), n);
  Feed<Real> feed(items, runtime.device());
  ItemResults<Real> results(stream, algebra.size(), settings.arrays, runtime);

  stream.for_batches(
      "computing", items.size(), batch_size(runtime, algebra.size() * sizeof(Real)), [&](Turn turn) {
        const SymmetricInput<Real> input =
            algebra.input(feed.take(turn), settings.regularisation, settings.function.needs_positive());
        algebra.kernels().decompose(input, settings.function, {results.start(turn.now)});
        results.judge(feed.statuses(), [&](Index item, Status status) {
          return items.name_of(item) + " " +
                 explain_matrix(items.read_one(item), status, input.epsilon, settings.regularisation) +
                 items.note_on_rounding(status);
        });
        results.fetch();
        if (settings.function.kind != SpectralFunction::log) {
          results.judge(results.template find<FindUnderflow<Real>>(), [&](Index item, Status /*status*/) {
            return items.name_of(item) + " has a result that underflows\nRescale the data" +
                   (sizeof(Real) == 4 ? fmt::format(", or use {}.", key("precision", "f64")) : ".");
          });
        }
        results.finish();
      });
  stream.finish();
  return results.report(items.size(), layout);
}

}  // namespace

void FunctionSettings::declare(SettingList& list) {
  list.argument("array", input,
                function.needs_positive() ? "Symmetric positive definite matrices" : "Symmetric matrices");
  list.output(output, "The results: .h5, .npy, .csv or .csv.gz").required();
  if (function.kind == SpectralFunction::power)
    list.real("exponent", function.exponent, {-1e6, 1e6}, "The power").required();
  if (function.needs_positive()) list.include(regularisation);
  list.include(arrays);
}

ArrayResult apply_function(const FunctionSettings& settings, Runtime& runtime) {
  const Items items(settings.input, {.item_rank = 2, .square = true}, settings.arrays, runtime.ranks());
  return in_precision(settings.arrays, {items},
                      [&]<class Real>(Real) { return apply_function_as<Real>(settings, items, runtime); });
}

}  // namespace infogeo::geometry
