#include "engine/mixtures/detail/merges.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace infogeo::mixtures {
namespace {

constexpr Index neighbours_tried = 3;

/// The squared Mahalanobis distance of a point from a component.
double distance_from(const Component& component, const Moments& layout, const std::vector<double>& point) {
  double sum = component.distance[0];
  for (Index i = 0; i < layout.columns; ++i) sum += component.distance[1 + i] * point[i];
  layout.for_each_product(
      [&](Index i, Index j, Index place) { sum += component.distance[place] * point[i] * point[j]; });
  return component.nu * sum;
}

}  // namespace

MergeRound MergeRound::open(const Posterior& posterior, const Moments& layout, Index number) {
  const std::vector<Component>& all = posterior.components();
  std::set<std::pair<Index, Index>> chosen;
  for (Index a = 0; a < std::ssize(all); ++a) {
    if (!all[a].is_in_use()) continue;
    std::vector<std::pair<double, Index>> others;
    for (Index b = 0; b < std::ssize(all); ++b) {
      if (b != a && all[b].is_in_use()) others.emplace_back(distance_from(all[b], layout, all[a].mean), b);
    }
    if (others.empty()) break;
    std::ranges::sort(others);
    chosen.insert(std::minmax(a, others[number % std::min(neighbours_tried, std::ssize(others))].second));
  }
  MergeRound round;
  for (const auto& [a, b] : chosen) round.pairs.insert(round.pairs.end(), {a, b});
  round.sums.resize(std::ssize(all) * layout.size() + round.size());
  return round;
}

double MergeRound::entropy_lost(Index pair, Block<const double> responsibilities) const {
  constexpr double negligible = 1e-9;
  const double* a = responsibilities[pairs[2 * pair]];
  const double* b = responsibilities[pairs[2 * pair + 1]];
  double lost = 0;
  for (Index i = 0; i < responsibilities.columns; ++i) {
    if (std::min(a[i], b[i]) < negligible) continue;
    const double both = a[i] + b[i];
    lost -= a[i] * std::log(a[i] / both) + b[i] * std::log(b[i] / both);
  }
  return lost;
}

void MergeRound::close(const Prior& prior, std::span<double> statistics) const {
  const Index width = prior.layout.size();
  const auto sums_of = [&](Index k) { return std::span(sums).subspan(k * width, width); };
  const auto evidence = [&](std::span<const double> moments) {
    return Component(prior, moments).log_evidence;
  };
  std::vector<double> together(width);
  const double of_none = evidence(together);

  std::vector<std::pair<double, Index>> gains;
  for (Index pair = 0; pair < size(); ++pair) {
    const std::span a = sums_of(pairs[2 * pair]);
    const std::span b = sums_of(pairs[2 * pair + 1]);
    std::ranges::transform(a, b, together.begin(), std::plus());
    const double gain =
        evidence(together) + of_none - evidence(a) - evidence(b) - sums[statistics.size() + pair];
    // A component that had no rows in this round may yet have some in the array.
    if (gain > 0 && std::min(a[0], b[0]) >= 0.5) gains.emplace_back(gain, pair);
  }
  std::ranges::sort(gains, std::greater());

  std::set<Index> merged;
  for (const auto& [gain, pair] : gains) {
    const Index a = pairs[2 * pair];
    const Index b = pairs[2 * pair + 1];
    if (merged.contains(a) || merged.contains(b)) continue;
    merged.insert({a, b});
    for (Index p = 0; p < width; ++p)
      statistics[a * width + p] += std::exchange(statistics[b * width + p], 0);
  }
}

}  // namespace infogeo::mixtures
