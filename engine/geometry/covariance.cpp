#include "engine/geometry/covariance.hpp"

#include <fmt/format.h>

#include "engine/data/item_results.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/geometry/spd/algebra.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

struct SignalShape {
  Index channels;
  Index samples;
  bool samples_first;
};

SignalShape signal_shape(const CovarianceSettings& settings, const ArrayReader& signals) {
  const Shape& shape = signals.item_shape();
  // Few samples of many channels is what shrinkage is for, so a tall signal cannot be told from a table.
  if (settings.sample_axis == "auto" && shape[0] > shape[1]) {
    throw InputError(fmt::format(
        "the signals of {} have the shape ({}, {}), with more rows than columns\nIf a row is a sample, use "
        "{}. If it is a channel, use {}.",
        signals.name(), shape[0], shape[1], key("sample-axis", "first"), key("sample-axis", "last")));
  }
  const bool samples_first = settings.sample_axis == "first";
  const SignalShape found{shape[samples_first ? 1 : 0], shape[samples_first ? 0 : 1], samples_first};
  if (found.channels < 1 || found.channels > largest_matrix || found.samples < 2 ||
      signals.item_size() > INT32_MAX) {
    throw InputError(
        fmt::format("the signals of {} have {} channels and {} samples\nThey may have 1 to {} channels, 2 "
                    "samples or more, and 2^31 values each.",
                    signals.name(), found.channels, found.samples, largest_matrix));
  }
  return found;
}

/// Nothing if an estimator chooses it.
std::optional<double> fixed_shrinkage(const std::string& text) {
  if (text == "ledoit-wolf" || text == "oas") return std::nullopt;
  const std::optional<double> fraction = parse_number<double>(text);
  if (fraction && *fraction >= 0 && *fraction <= 1) return fraction;
  throw InputError(
      fmt::format("{} must be ledoit-wolf, oas or a number from 0 to 1, not '{}'", key("shrinkage"), text));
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
ArrayResult estimate_as(const CovarianceSettings& settings, const Items& items, Runtime& runtime) {
  const SignalShape shape = signal_shape(settings, items.array());
  const std::optional<double> fixed = fixed_shrinkage(settings.shrinkage);
  const auto n = static_cast<int>(shape.channels);
  const auto samples = static_cast<int>(shape.samples);
  const Index width = items.array().item_size();
  std::vector<ResultPart> parts = {{"result", element_of<Real>(), {n, n}}};
  if (!fixed) parts.push_back({"shrinkage", element_of<Real>()});
  const ResultLayout layout =
      layout_for(items, parts, settings.arrays, provenance(settings, "covariance", {items}));
  const Rounding noise = items.rounding();
  ResultStream stream(runtime, settings.output, paths_of({items}), layout);
  Device& device = runtime.device();
  Algebra<Real> algebra(device, n);
  Feed<Real> feed(items, device);
  ItemResults<Real> results(stream, algebra.size(), settings.arrays, runtime);
  Buffer<Real> centred(device);
  Buffer<Real> energies(device);
  Buffer<Real> intensities(device);
  Buffer<Status> lost(device);

  const Index batch = batch_size(runtime, std::max(width, algebra.size()) * sizeof(Real));
  stream.for_batches("estimating", items.size(), batch, [&](Turn turn) {
    const Index count = turn.now.size();
    algebra.start(count);
    const Rows<Real> x{centred.resize(count * width).data, width};
    algebra.run(CentreSignals<Real>{feed.take(turn).rows, n, samples, shape.samples_first,
                                    1 / std::sqrt(samples), x});
    const Rows<Real> products = algebra.fresh();
    algebra.kernels().multiply(count, {x, false, x, true, products, n, n, samples});
    algebra.run(FindLostVariance<Real>{x, products, n, samples, lost.resize(count).data});
    std::span<Real> estimated;
    if (!fixed) {
      estimated = stream.stage<Real>("shrinkage", count);
      const Rows<Real> energy = settings.shrinkage == "oas"
                                    ? Rows<Real>{}
                                    : Rows<Real>{energies.resize(count * samples).data, samples};
      if (energy) algebra.run(SampleEnergy<Real>{x, n, samples, energy});
      algebra.run(ShrinkageIntensity<Real>{products, n, samples, energy, intensities.resize(count).data});
      device.read(estimated.data(), intensities.view().data, intensities.view().bytes());
    }
    const auto factor = static_cast<Real>(settings.unbiased ? samples / (samples - 1.0) : 1);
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

}  // namespace

void CovarianceSettings::declare(SettingList& list) {
  list.argument("signals", input, "An array of shape (batch, channels, samples)");
  list.output(output, "The matrices: .h5, .npy, .csv or .csv.gz").required();
  list.text("shrinkage", shrinkage, "ledoit-wolf|oas|FRACTION",
            "How far to move each matrix towards (trace / n) I");
  list.choice("sample-axis", sample_axis, {"auto", "first", "last"},
              "Of a signal; auto is last, unless that is the shorter axis");
  list.flag("unbiased", unbiased, "Divide by one less than the number of samples");
  list.include(arrays);
}

ArrayResult estimate_covariances(const CovarianceSettings& settings, Runtime& runtime) {
  const Items items(settings.input, {.item_rank = 2}, settings.arrays, runtime.ranks());
  return in_precision(settings.arrays, {items},
                      [&]<class Real>(Real) { return estimate_as<Real>(settings, items, runtime); });
}

}  // namespace infogeo::geometry
