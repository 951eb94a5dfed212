#include "engine/geometry/spd/arrays.hpp"

#include "engine/data/item_results.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/spd/algebra.hpp"
#include "engine/geometry/spd/diagnosis.hpp"
#include "engine/io/errors.hpp"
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
ArrayResult generate_as(const RandomMatrices& settings, const Sink& output, const Attributes& attributes,
                        Runtime& runtime) {
  const auto n = static_cast<int>(settings.size);
  const Index width = settings.size * n;
  ResultLayout layout{{settings.count}, {{"result", element_of<Real>(), {n, n}}}};
  layout.attributes = attributes;
  layout.attributes["seed"] = runtime.seed();
  const bool labelled = settings.classes > 1;
  if (labelled) layout.parts.push_back({"labels", Element::int32});
  ResultStream stream(runtime, output, {}, layout);

  std::vector<double> roots(labelled ? settings.classes * width : 0);
  for (Index label = 0; labelled && label < settings.classes; ++label)
    plant_matrix(n, std::sqrt(settings.condition), runtime.seed(), -1 - label, &roots[label * width]);
  stream.for_batches(
      "generating", settings.count, runtime.threads() * ceil_div(1 << 17, width), [&](BatchRanges turn) {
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

Index first_not_finite(const std::vector<double>& values) {
  return std::ranges::find_if(values, [](double x) { return !std::isfinite(x); }) - values.begin();
}

std::string explain_signal(const Items& items, Index item) {
  const std::vector<double> values = items.read_one(item);
  const Index place = first_not_finite(values);
  if (place == std::ssize(values))
    return items.name_of(item) +
           fmt::format(" has a covariance that overflows or underflows\nRescale the data, or use {}.",
                       key("precision", "f64"));
  const Index columns = items.array().item_shape()[1];
  return fmt::format("{} is not finite: entry [{}, {}] is {}", items.name_of(item), place / columns,
                     place % columns, values[place]);
}

template <class Real>
ArrayResult estimate_as(const Items& items, const CovarianceEstimator& estimator, const ArraySettings& arrays,
                        const Sink& output, const Attributes& attributes, Runtime& runtime) {
  const SignalShape& shape = estimator.shape;
  const double* fraction = std::get_if<double>(&estimator.shrinkage);
  const std::optional<double> fixed = fraction != nullptr ? std::optional(*fraction) : std::nullopt;
  const auto n = static_cast<int>(shape.channels);
  const auto samples = static_cast<int>(shape.samples);
  const Index width = items.array().item_size();
  std::vector<ResultPart> parts = {{"result", element_of<Real>(), {n, n}}};
  if (!fixed) parts.push_back({"shrinkage", element_of<Real>()});
  const ResultLayout layout = layout_for(items, parts, arrays, attributes);
  const Rounding noise = items.rounding();
  ResultStream stream(runtime, output, sources_of({items}), layout);
  Device& device = runtime.device();
  Algebra<Real> algebra(device, n);
  Feed<Real> feed(items, device);
  ItemResults<Real> results(stream, algebra.size(), arrays, runtime);
  Buffer<Real> centred(device);
  Buffer<Real> energies(device);
  Buffer<Real> intensities(device);
  Buffer<Status> lost(device);

  const Index batch = batch_size(runtime, std::max(width, algebra.size()) * sizeof(Real));
  stream.for_batches("estimating", items.size(), batch, [&](BatchRanges turn) {
    const Index count = turn.now.size();
    algebra.start(count);
    const Rows<Real> x{centred.resize(count * width).data, width};
    algebra.run(CentreSignals<Real>{feed.take(turn).rows, n, samples, shape.samples_first,
                                    1 / std::sqrt(samples), x});
    const Rows<Real> products = algebra.fresh();
    algebra.kernels().dense().gemm_batched(count, {x, false, x, true, products, n, n, samples});
    algebra.run(FindLostVariance<Real>{x, products, n, samples, lost.resize(count).data});
    std::span<Real> estimated;
    if (!fixed) {
      estimated = stream.stage<Real>("shrinkage", count);
      const Rows<Real> energy = std::get<ShrinkageEstimator>(estimator.shrinkage) == ShrinkageEstimator::oas
                                    ? Rows<Real>{}
                                    : Rows<Real>{energies.resize(count * samples).data, samples};
      if (energy) algebra.run(SampleEnergy<Real>{x, n, samples, energy});
      algebra.run(ShrinkageIntensity<Real>{products, n, samples, energy, intensities.resize(count).data});
      device.read(estimated.data(), intensities.view().data, intensities.view().bytes());
    }
    const auto factor = static_cast<Real>(estimator.unbiased ? samples / (samples - 1.0) : 1);
    const Rows<Real> out = results.start(turn.now);
    algebra.run(Regularise<Real>{algebra.symmetrise(products, {}, factor / 2), n, 0,
                                 static_cast<Real>(fixed.value_or(0)), intensities.view().data, out});
    if (noise && fixed == 0) algebra.run(DropRoundingVariance<Real>{out, n, noise, products});
    results.fetch();
    const auto complain = [&](Index item, Status /*status*/) { return explain_signal(items, item); };
    results.judge_values(complain, [&](Index item) {
      return first_not_finite(items.read_one(item)) < width ? Status::not_finite : Status::out_of_range;
    });
    results.judge(lost.to_host(), complain);
    for (Index i = 0; i < std::ssize(estimated); ++i) {
      if (!results.is_fine(turn.now.first + i)) estimated[i] = NAN;
    }
    results.finish();
  });
  stream.finish();
  if (fixed == 0 && samples <= n)
    runtime.warn(fmt::format("{} samples of {} channels give singular matrices; try {} oas", samples, n,
                             key("shrinkage")));
  return results.report(items.size(), layout);
}

template <class Real>
ArrayResult apply_function_as(const Items& items, SpectralFunction function,
                              const Regularisation& regularisation, const ArraySettings& arrays,
                              const Sink& output, const Attributes& attributes, Runtime& runtime) {
  const int n = matrix_order(items.array());
  const ResultLayout layout = layout_for(items, {{"result", element_of<Real>(), {n, n}}}, arrays, attributes);
  ResultStream stream(runtime, output, sources_of({items}), layout);
  Algebra<Real> algebra(runtime.device(), n);
  Feed<Real> feed(items, runtime.device());
  ItemResults<Real> results(stream, algebra.size(), arrays, runtime);

  stream.for_batches(
      "computing", items.size(), batch_size(runtime, algebra.size() * sizeof(Real)), [&](BatchRanges turn) {
        const SymmetricInput<Real> input =
            algebra.input(feed.take(turn), regularisation, function.needs_positive());
        algebra.kernels().decompose(input, function, {results.start(turn.now)});
        results.judge(feed.statuses(), [&](Index item, Status status) {
          return items.name_of(item) + " " +
                 explain_matrix(items.read_one(item), status, input.epsilon, regularisation) +
                 items.note_on_rounding(status);
        });
        results.fetch();
        if (function.kind != SpectralFunction::log) {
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

ArrayResult generate_matrices(const RandomMatrices& settings, const Sink& output,
                              const Attributes& attributes, Runtime& runtime) {
  return settings.precision == Precision::f32 ? generate_as<float>(settings, output, attributes, runtime)
                                              : generate_as<double>(settings, output, attributes, runtime);
}

SignalShape signal_shape(const ArrayReader& signals, SampleAxis axis) {
  const Shape& shape = signals.item_shape();
  // Few samples of many channels is what shrinkage is for, so a tall signal cannot be told from a table.
  if (axis == SampleAxis::automatic && shape[0] > shape[1]) {
    throw input_error(
        "the signals of {} have the shape ({}, {}), with more rows than columns\nIf a row is a sample, use "
        "{}. If it is a channel, use {}.",
        signals.name(), shape[0], shape[1], key("sample-axis", "first"), key("sample-axis", "last"));
  }
  const bool samples_first = axis == SampleAxis::first;
  const SignalShape found{shape[samples_first ? 1 : 0], shape[samples_first ? 0 : 1], samples_first};
  if (found.channels < 1 || found.channels > largest_matrix || found.samples < 2 ||
      signals.item_size() > INT32_MAX) {
    throw input_error(
        "the signals of {} have {} channels and {} samples\nThey may have 1 to {} channels, 2 samples or "
        "more, and 2^31 values each.",
        signals.name(), found.channels, found.samples, largest_matrix);
  }
  return found;
}

ArrayResult estimate_covariances(const Items& signals, const CovarianceEstimator& estimator,
                                 const ArraySettings& arrays, const Sink& output,
                                 const Attributes& attributes, Runtime& runtime) {
  return in_precision(arrays, {signals}, [&]<class Real>(Real) {
    return estimate_as<Real>(signals, estimator, arrays, output, attributes, runtime);
  });
}

ArrayResult apply_function(const Items& matrices, SpectralFunction function,
                           const Regularisation& regularisation, const ArraySettings& arrays,
                           const Sink& output, const Attributes& attributes, Runtime& runtime) {
  return in_precision(arrays, {matrices}, [&]<class Real>(Real) {
    return apply_function_as<Real>(matrices, function, regularisation, arrays, output, attributes, runtime);
  });
}

}  // namespace infogeo::geometry
