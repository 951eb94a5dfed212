#include "engine/mixtures/detail/merges.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "engine/io/errors.hpp"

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

/// Whether a gap lies between them. With few rows for their parameters, the evidence would join even those.
bool are_apart(const Component& a, const Component& b, const Moments& layout) {
  const Index d = layout.columns;
  const auto covariance = [&](const Component& of, Index i, Index j) {
    return of.scatter[layout.diagonal ? i : i * d + j] / of.nu;
  };
  std::vector<double> direction(d);
  double gap = -2 * static_cast<double>(d) * (1 / a.rows + 1 / b.rows);  // twice what chance gives
  for (Index j = 0; j < d; ++j) {
    direction[j] = 2 * (a.mean[j] - b.mean[j]) / (covariance(a, j, j) + covariance(b, j, j));
    gap += direction[j] * (a.mean[j] - b.mean[j]);
  }
  const auto spread = [&](const Component& of) {
    double sum = 0;
    layout.for_each_product([&](Index i, Index j, Index /*place*/) {
      sum += (i == j ? 1 : 2) * direction[i] * direction[j] * covariance(of, i, j);
    });
    return std::sqrt(std::max(sum, 0.0));
  };
  return gap > 2 * (spread(a) + spread(b));
}

}  // namespace

MergeRound MergeRound::open(const Posterior& posterior, const Moments& layout, Index number) {
  const std::vector<Component>& all = posterior.components();
  const auto is_large = [&](Index k) { return all[k].rows >= static_cast<double>(20 * layout.size()); };
  std::set<std::vector<Index>> chosen;
  std::vector<Index> cluster(all.size());
  std::iota(cluster.begin(), cluster.end(), 0);
  for (Index a = 0; a < std::ssize(all); ++a) {
    if (!all[a].is_in_use()) continue;
    std::vector<std::pair<double, Index>> others;
    for (Index b = 0; b < std::ssize(all); ++b) {
      if (b != a && all[b].is_in_use()) others.emplace_back(distance_from(all[b], layout, all[a].mean), b);
    }
    if (others.empty()) break;
    std::ranges::sort(others);
    others.resize(std::min(neighbours_tried, std::ssize(others)));
    const Index partner = others[number % std::ssize(others)].second;
    chosen.insert({std::min(a, partner), std::max(a, partner)});
    for (const auto& [distance, b] : others) {
      if (cluster[a] != cluster[b] && is_large(a) && is_large(b) && !are_apart(all[a], all[b], layout))
        std::ranges::replace(cluster, Index{cluster[b]}, Index{cluster[a]});
    }
  }
  std::vector<std::vector<Index>> touching(all.size());
  for (Index k = 0; k < std::ssize(all); ++k) touching[cluster[k]].push_back(k);
  for (const std::vector<Index>& group : touching) {
    if (group.size() > 2) chosen.insert(group);
  }
  return {{chosen.begin(), chosen.end()}, std::vector<double>(all.size() * layout.size() + chosen.size())};
}

void MergeRound::close(const Prior& prior, std::span<double> statistics) const {
  const Index width = prior.layout.size();
  const double of_none = Component(prior, std::vector<double>(width)).log_evidence;
  std::vector<std::pair<double, Index>> gains;
  for (Index group = 0; group < size(); ++group) {
    std::vector<double> together(width);
    std::vector<Component> members;
    double gain = -sums[statistics.size() + group] - of_none;
    for (const Index k : groups[group]) {
      const std::span own = std::span(sums).subspan(k * width, width);
      std::ranges::transform(own, together, together.begin(), std::plus());
      gain += of_none - members.emplace_back(prior, own).log_evidence;
    }
    gain += Component(prior, together).log_evidence;
    // A component that had no rows in this round may yet have some in the array.
    if (gain > 0 && std::ranges::all_of(members, &Component::is_in_use) &&
        (members.size() > 2 || !are_apart(members[0], members[1], prior.layout)))
      gains.emplace_back(gain, group);
  }
  std::ranges::sort(gains, std::greater());

  std::set<Index> merged;
  for (const auto& [gain, group] : gains) {
    const std::vector<Index>& members = groups[group];
    if (std::ranges::any_of(members, [&](Index k) { return merged.contains(k); })) continue;
    merged.insert(members.begin(), members.end());
    for (const Index k : std::span(members).subspan(1)) {
      for (Index p = 0; p < width; ++p)
        statistics[members[0] * width + p] += std::exchange(statistics[k * width + p], 0);
    }
  }
}

MergeRound MergeRound::read(const Hdf5File& checkpoint, Index components, Index moments) {
  MergeRound round;
  if (!checkpoint.has("/state/merge_pairs")) return round;
  const Dataset table = checkpoint.dataset("/state/merge_pairs");
  table.require_shape({-1, -1});
  const std::vector<Index> members = table.read_all<Index>();
  for (auto row = members.begin(); row != members.end(); row += table.shape()[1]) {
    std::vector<Index>& group = round.groups.emplace_back(row, row + table.shape()[1]);
    std::erase(group, -1);
    if (group.size() < 2 || !std::ranges::all_of(group, [&](Index k) { return k >= 0 && k < components; }))
      throw input_error("{} is damaged: it names a component that does not exist", table.name());
  }
  const Dataset stored = checkpoint.dataset("/state/merge_sums");
  stored.require_shape({components * moments + round.size()});
  round.sums = stored.read_all<double>();
  return round;
}

void MergeRound::write(Hdf5File& checkpoint) const {
  if (groups.empty()) return;
  const Index width = std::ssize(std::ranges::max(groups, {}, &std::vector<Index>::size));
  std::vector<Index> table(size() * width, -1);
  for (Index group = 0; group < size(); ++group) std::ranges::copy(groups[group], &table[group * width]);
  checkpoint.write("/state/merge_pairs", table, {size(), width});
  checkpoint.write("/state/merge_sums", sums);
}

}  // namespace infogeo::mixtures
