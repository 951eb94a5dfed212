#include <fmt/format.h>

#include "engine/data/formula.hpp"
#include "engine/geometry/detail/row_by_row.hpp"
#include "engine/geometry/families/coordinates.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

/// Calls `use` on each of this rank's tiles of samples, a sample a column. Collective.
void for_sample_tiles(const Items& samples, const Ranks& ranks,
                      const std::function<void(Index first, const Matrix&)>& use) {
  constexpr Index tile = 1024;
  const Range tiles = Range{0, ceil_div(samples.size(), tile)}.piece(ranks.rank(), ranks.size());
  ranks.on_each([&] {
    for (Index first = tiles.first * tile; first < tiles.last * tile; first += tile) {
      Matrix values(samples.array().item_size(), std::min(tile, samples.size() - first));
      samples.read({first, first + values.cols()}, values.data());
      use(first, values);
    }
  });
}

Index count_categories(const Items& samples, const Ranks& ranks) {
  double most = 1;
  for_sample_tiles(samples, ranks, [&](Index /*first*/, const Matrix& values) {
    most = std::max(
        most,
        (values.array().isFinite() && values.array() == values.array().floor()).select(values, 0).maxCoeff());
  });
  return static_cast<Index>(std::min(*largest_on_ranks(most, ranks), 1e9)) + 1;
}

/// The first finite sample. Moments about it do not cancel.
Vector first_finite(const Items& samples) {
  for (Index item = 0; item < samples.size(); ++item) {
    const std::vector<double> values = samples.read_one(item);
    if (const auto x = Vector::Map(values.data(), std::ssize(values)); x.allFinite()) return x;
  }
  return Vector::Zero(samples.array().item_size());
}

struct MeanStatistics {
  Vector means;  // of T and then of C
  std::vector<BadItem> bad;
};

MeanStatistics mean_statistics(const Family& family, const Items& samples, const Vector& origin,
                               bool skips_bad_items, const Ranks& ranks) {
  const Index width = family.dimension() + 1;
  ReproducibleSums sums(width);
  std::vector<BadItem> bad;
  for_sample_tiles(samples, ranks, [&](Index first, const Matrix& values) {
    Vector sum = Vector::Zero(width);
    for (Index i = 0; i < values.cols(); ++i) {
      try {
        sum += family.statistics({values.col(i) - origin, 0, samples.epsilon<double>()});
      } catch (const ItemFault& fault) {
        if (!skips_bad_items) refuse_item(samples.name_of(first + i) + " " + fault.explain());
        bad.push_back({first + i, fault.status});
      }
    }
    for (Index j = 0; j < width; ++j) sums.add(j, sum[j]);
  });
  bad = ranks.join(bad);
  return {
      Vector::Map(sums.totals(ranks).data(), width) / static_cast<double>(samples.size() - std::ssize(bad)),
      bad};
}

}  // namespace

void FitSettings::declare(SettingList& list) {
  list.argument("samples", samples,
                "Outcomes: numbers, or rows for dirichlet and multivariate-normal; categories count from 0");
  list.output(output, "The estimate, and its Cramer-Rao /covariance: .h5, .npy, .csv or .csv.gz")
      .by_default("none");
  list.include(family);
  list.integer("categories", categories, {2}, "Of --family categorical")
      .by_default("one more than the largest sample");
  list.include(arrays);
}

// In expectation coordinates the likelihood's natural gradient is the statistics' mean less the parameters,
// so one whole step arrives. The way from there to the other coordinates may take more.
FitResult fit_family(const FitSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const std::string& name = settings.family.name;
  if (settings.categories && name != "categorical")
    throw InputError(fmt::format("{} needs {}", key("categories"), key("family", "categorical")));
  const Items samples(settings.samples,
                      {.item_rank = name == "dirichlet" || name == "multivariate-normal" ? 1 : 0},
                      settings.arrays, ranks);
  if (samples.array().item_shape().empty() && samples.array().batch_shape().size() > 1)
    throw InputError(
        fmt::format("{} has several columns, but a sample of the {} family is one number\nGive one column.",
                    samples.array().name(), name));
  if (samples.array().batch_shape().empty() && !samples.array().item_shape().empty())
    throw InputError(fmt::format("{} has one axis, but the {} family needs a row for each sample",
                                 samples.array().name(), name));
  Index size = samples.array().item_size();
  if (name == "categorical")
    size = settings.categories ? *settings.categories : count_categories(samples, ranks);
  const FamilyCoordinates coordinates = FamilyCoordinates::of(settings.family, size, samples.array().name());
  const Family& family = coordinates.family();
  const Index n = family.dimension();

  const Element precision = result_precision(settings.arrays, {samples});
  ResultLayout layout{
      .parts = {{"result", precision, coordinates.shape(), false}, {"covariance", precision, {n, n}, false}},
      .attributes = provenance(settings, "family fit", {samples})};
  if (settings.arrays.skips_bad_items())
    layout.parts.push_back({"status", Element::int32, {samples.size()}, false});
  ResultStream stream(runtime, settings.output, paths_of({samples}), layout);

  const bool has_location = name.ends_with("normal");
  Vector origin = Vector::Zero(samples.array().item_size());
  if (has_location) ranks.on_each([&] { origin = first_finite(samples); });
  const auto [means, bad] =
      mean_statistics(family, samples, origin, settings.arrays.skips_bad_items(), ranks);
  const Index count = samples.size() - std::ssize(bad);
  const Vector centred = means.allFinite() ? family.from_expectation(means.head(n)) : not_numbers(1);
  const Vector point = centred.allFinite() ? family.shifted(centred, origin).value_or(centred) : centred;
  Vector estimate;
  try {
    family.checked({family.stored(Operand{point}.finite()), 0, std::numeric_limits<double>::epsilon()});
    estimate = coordinates.write(point);
  } catch (const ItemFault&) {
    throw InputError(
        fmt::format("the {} usable samples of {} have no most likely {} distribution in {} coordinates: they "
                    "are too few, too alike or too large",
                    count, samples.array().name(), name, settings.family.coordinates));
  }

  FitResult result{{samples.size(), std::ssize(bad), result_shape(layout), precision, std::nullopt},
                   {estimate.begin(), estimate.end()},
                   family.dual_potential(centred) + means[n]};
  Matrix covariance = Matrix::Constant(n, n, NAN);
  if (family.is_inside(point)) {
    covariance = coordinates.inverse_fisher(point) / static_cast<double>(count);
    const Vector gradient =
        times(family.natural_jacobian(centred).transpose(), means.head(n) - family.expectation(centred));
    result.gradient_norm = times(inverse_of_lower(cholesky(family.metric(centred))), gradient).norm();
  } else {
    runtime.warn("the estimate lies on the family's boundary, so its covariance is NaN");
  }
  write_as(precision, stream, "result", estimate);
  write_as(precision, stream, "covariance", flat(covariance));
  if (settings.arrays.skips_bad_items()) stream.write_status("status", samples.size(), bad);
  stream.finish({{"log_likelihood", result.log_likelihood}, {"gradient_norm", result.gradient_norm}});
  return result;
}

}  // namespace infogeo::geometry
