
#include "engine/geometry/families/families.hpp"
#include "engine/geometry/operations.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/reproducible_sum.hpp"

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

Index count_categories(const Items& samples, const Ranks& ranks) {
  double most = 1;
  for_sample_tiles(samples, ranks, [&](Index /*first*/, const Matrix& values) {
    most = std::max(
        most,
        (values.array().isFinite() && values.array() == values.array().floor()).select(values, 0).maxCoeff());
  });
  return static_cast<Index>(std::min(*largest_on_ranks(most, ranks), 1e9)) + 1;
}

// In expectation coordinates the likelihood's natural gradient is the statistics' mean less the parameters,
// so one whole step arrives. The way from there to the other coordinates may take more.
FamilyFit fit_family(const FamilyCoordinates& coordinates, const Items& samples, bool skips_bad_items,
                     Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Family& family = coordinates.family();
  const FamilyKind kind = coordinates.kind();
  const Index n = family.dimension();
  const bool has_location = kind == FamilyKind::normal || kind == FamilyKind::multivariate_normal;
  Vector origin = Vector::Zero(samples.array().item_size());
  if (has_location) ranks.on_each([&] { origin = first_finite(samples); });
  const auto [means, bad] = mean_statistics(family, samples, origin, skips_bad_items, ranks);
  const Index count = samples.size() - std::ssize(bad);
  const Vector centred = means.allFinite() ? family.from_expectation(means.head(n)) : nan_vector(1);
  const Vector point = centred.allFinite() ? family.shifted(centred, origin).value_or(centred) : centred;
  FamilyFit fit{.covariance = Matrix::Constant(n, n, NAN), .bad = bad};
  try {
    family.checked({family.stored(Operand{point}.finite()), 0, std::numeric_limits<double>::epsilon()});
    fit.parameters = coordinates.write(point);
  } catch (const ItemFault&) {
    throw input_error(
        "the {} usable samples of {} have no most likely {} distribution in {} coordinates: they are too "
        "few, too alike or too large",
        count, samples.array().name(), kind, coordinates.system());
  }

  fit.log_likelihood = family.dual_potential(centred) + means[n];
  if (family.is_inside(point)) {
    fit.covariance = coordinates.cramer_rao_bound(point, count);
    const Vector gradient =
        times(family.natural_jacobian(centred).transpose(), means.head(n) - family.expectation(centred));
    fit.gradient_norm = times(inverse_of_lower(cholesky(family.metric(centred))), gradient).norm();
  } else {
    runtime.warn("the estimate lies on the family's boundary, so its covariance is NaN");
  }
  return fit;
}

}  // namespace infogeo::geometry
