#pragma once

// Where the curvature is positive, the variance has local minima: about one for each point that lies near the
// far side. So a descent is trusted only if all its points lie near it, and is otherwise repeated from other
// starts until several agree.

#include <fmt/format.h>

#include <numeric>

#include "engine/geometry/detail/karcher.hpp"
#include "engine/io/checksum.hpp"
#include "engine/runtime/progress.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::geometry {

template <class Real>
Means<Real> KarcherMeans<Real>::find_global(const Membership& membership, const std::vector<BadItem>& bad,
                                            const MeanSettings& settings) {
  const DistanceTraits traits = manifold_.traits();
  const std::vector<Real> first = first_members(membership, bad);
  if (first.empty())
    throw InputError(fmt::format("{} has no usable point{} to average", points_.items().array().name(),
                                 membership.weights.empty() ? "" : " with a weight above 0"));
  if (settings.demand == MeanDemand::rough) return find(membership, first, settings, true);

  // Unlike GPUs could judge a point otherwise, and what follows it is collective.
  const auto all_agree = [&](bool holds) { return runtime_.ranks().sum(holds ? 0 : 1) == 0; };
  const auto is_near = [&](const std::vector<Member>& farthest) {
    return farthest.empty() || -farthest[0].key < traits.convex_radius;
  };
  Means<Real> best;
  bool is_sure = false;
  if (traits.convex_radius > 0) {
    best = descend(membership, first, settings, true);
    is_sure = std::isinf(traits.convex_radius) ||
              (all_agree(std::ranges::all_of(best.reports, &MeanReport::converged)) &&
               std::ranges::all_of(farthest_members(membership, best), is_near));
  }
  if (!is_sure) best = search(membership, settings);  // afresh, since the first start depends on the order
  require_defined(best);
  if (const auto late = std::ranges::find(best.reports, false, &MeanReport::converged);
      late != best.reports.end())
    throw Error(
        fmt::format("the mean of {} did not converge: its gradient norm is {:.2g} after {} passes\nGive more "
                    "--iterations{}, or a larger --tolerance.",
                    points_.items().array().name(), late->gradient_norm, late->iterations,
                    sizeof(Real) == 4 ? ", --precision f64" : ""));
  return best;
}

template <class Real>
auto KarcherMeans<Real>::least_members(
    const Membership& membership, Index most,
    const std::function<std::vector<double>(const PointBatch<Real>&)>& keys_of)
    -> std::vector<std::vector<Member>> {
  std::vector<std::vector<Member>> least(membership.groups);
  const auto offer = [&](const Member& member) {
    std::vector<Member>& kept = least[member.group];
    if (std::ssize(kept) == most && member.key >= kept.back().key) return;
    kept.insert(std::ranges::upper_bound(kept, member.key, {}, &Member::key), member);
    kept.resize(std::min(std::ssize(kept), most));
  };
  runtime_.ranks().on_each([&] {
    points_.for_batches(share_, [&](const PointBatch<Real>& batch) {
      const std::vector<double> keys = keys_of(batch);
      for (Index i = 0, item = batch.range.first; i < batch.range.size(); ++i, ++item) {
        if (batch.statuses[i] == Status::fine && membership.group(item) >= 0 && membership.weight(item) > 0)
          offer({std::isnan(keys[i]) ? -HUGE_VAL : keys[i], item, membership.group(item)});
      }
    });
  });
  std::vector<Member> mine;
  for (std::vector<Member>& kept : least)
    std::ranges::copy(std::exchange(kept, {}), std::back_inserter(mine));
  for (const Member& member : runtime_.ranks().join(mine)) offer(member);
  return least;
}

template <class Real>
auto KarcherMeans<Real>::farthest_members(const Membership& membership, const Means<Real>& means)
    -> std::vector<std::vector<Member>> {
  current_.assign(means.points);
  return least_members(membership, 1, [&](const PointBatch<Real>& batch) {
    const Index count = batch.range.size();
    manifold_.distances({bases_of(batch.range, membership), batch.prepared, count},
                        results_.resize(count).data);
    std::vector<double> keys;
    for (const Real distance : results_.to_host()) keys.push_back(-distance);
    return keys;
  });
}

template <class Real>
bool KarcherMeans<Real>::keep_better(const Means<Real>& found, Means<Real>& best) {
  bool is_better = false;
  for (Index group = 0; group < std::ssize(best.reports); ++group) {
    const MeanReport& now = found.reports[group];
    const MeanReport& before = best.reports[group];
    const double slack = 64 * epsilon_of<Real> * before.variance;
    const bool falls = !std::isnan(now.variance) && !(now.variance >= before.variance - slack);
    const bool settles = now.converged && !before.converged && now.variance <= before.variance + slack;
    if (!falls && !settles) continue;
    std::copy_n(&found.points[group * sizes_.raw], sizes_.raw, &best.points[group * sizes_.raw]);
    best.reports[group] = now;
    is_better = true;
  }
  return runtime_.ranks().sum(is_better ? 1 : 0) > 0;
}

/// The members are chosen by a hash of their values, so that their order does not matter.
template <class Real>
std::vector<std::vector<Real>> KarcherMeans<Real>::member_starts(const Membership& membership, Index most) {
  const auto chosen = least_members(membership, most, [&](const PointBatch<Real>& batch) {
    std::vector<double> values(batch.range.size() * sizes_.raw);
    points_.items().read(batch.range, values.data());
    std::vector<double> keys;
    for (Index i = 0; i < batch.range.size(); ++i)
      keys.push_back(
          crc_of({reinterpret_cast<const char*>(&values[i * sizes_.raw]), sizes_.raw * sizeof(double)}));
    return keys;
  });
  std::vector<std::vector<Real>> starts(std::ranges::max(chosen, {}, &std::vector<Member>::size).size());
  for (std::size_t k = 0; k < starts.size(); ++k) {
    for (const std::vector<Member>& members : chosen)
      std::ranges::copy(point(members[k % members.size()].item), std::back_inserter(starts[k]));
  }
  return starts;
}

/// Anywhere on the geodesic from one member to another, or on its mirror image.
template <class Real>
std::vector<Real> KarcherMeans<Real>::start_between(const std::vector<std::vector<Real>>& members,
                                                    Index number) {
  Random random(0, RandomUse::mean_starts, number);
  const Index from = random.below(std::ssize(members));
  const Index to = from + 1 + random.below(std::max<Index>(std::ssize(members) - 1, 1));
  current_.assign(members[from]);
  accepted_.assign(members[to % std::ssize(members)]);
  const auto share = static_cast<Real>(2 * random.uniform() - 1);
  std::vector<Real> steps = chart(current_.all(), accepted_.all());
  for (Real& step : steps) step = std::isfinite(step) ? step * share : 0;
  return moved(current_.all(), steps);
}

// A manifold takes a point that is nearly on it as the nearest that is, so noise leads to a tangent vector.
template <class Real>
std::vector<Real> KarcherMeans<Real>::kicked(const std::vector<Real>& points, Index number) {
  const auto scale_to = [](std::span<Real> values, double norm) {
    const double factor =
        norm / std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
    for (Real& value : values) value = std::isfinite(factor * value) ? static_cast<Real>(factor * value) : 0;
  };
  Random random(0, RandomUse::mean_starts, number, 1);
  std::vector<Real> shaken(points.size());
  for (Real& noise : shaken) noise = static_cast<Real>(2 * random.uniform() - 1);
  for (Index first = 0; first < std::ssize(points); first += sizes_.raw) {
    const std::span point = std::span(points).subspan(first, sizes_.raw);
    scale_to(
        std::span(shaken).subspan(first, sizes_.raw),
        std::min(1e-4 * std::sqrt(std::inner_product(point.begin(), point.end(), point.begin(), 0.0)), 2e-4));
  }
  std::ranges::transform(shaken, points, shaken.begin(), std::plus());
  current_.assign(points);
  accepted_.assign(shaken);
  std::vector<Real> steps = chart(current_.all(), accepted_.all());
  for (Index first = 0; first < std::ssize(steps); first += sizes_.chart)
    scale_to(std::span(steps).subspan(first, sizes_.chart), 0.2);
  return moved(current_.all(), steps);
}

template <class Real>
Means<Real> KarcherMeans<Real>::search(const Membership& membership, const MeanSettings& settings) {
  // A better minimum that draws as many starts as the best one is then missed once in 2^8 searches.
  constexpr Index witnesses = 8;
  const bool is_exact = manifold_.traits().noise == 0;
  // Many points leave fewer and shallower minima, and each start costs more.
  const Index affordable = (Index{1} << 18) / (points_.size() * sizes_.chart);
  const Index least = settings.starts.value_or(is_exact ? std::clamp<Index>(affordable, 3, 32) : 1);
  const bool needs_witnesses = is_exact && !settings.starts && settings.demand == MeanDemand::global;
  const Index most = needs_witnesses ? std::clamp<Index>(16 * affordable, 64, 4096) : least;
  // The variance errs by the square of this, which is enough to rank the minima.
  MeanSettings roughly = settings;
  if (is_exact) roughly.tolerance = std::max(settings.tolerance.value_or(0), 1e-6);

  const std::vector<std::vector<Real>> members = member_starts(membership, std::min<Index>(most, 64));
  Means<Real> best{members[0], std::vector(membership.groups, MeanReport{.variance = NAN})};
  std::vector<double> variances;
  // Minima count as one if they are within about a tenth of the mean's standard error.
  const auto count_witnesses = [&] {
    const double excess = 0.01 / static_cast<double>(points_.size()) + 64 * epsilon_of<Real>;
    return std::ranges::count_if(
        variances, [&](double variance) { return variance <= best.reports[0].variance * (1 + excess); });
  };
  // One that has not converged is refused for that.
  const auto is_in_doubt = [&] {
    const bool doubts = needs_witnesses && best.reports[0].converged && count_witnesses() < witnesses;
    return runtime_.ranks().sum(doubts ? 1 : 0) > 0;
  };
  Progress progress(runtime_, "seeking the global mean", "starts", 0);
  for (Index k = 0; k < least || (k < most && is_in_doubt()); progress.update(++k)) {
    Means<Real> found =
        descend(membership, k < std::ssize(members) ? members[k] : start_between(members, k), roughly, false);
    // The starts keep to any plane that holds the points, and what is least there may be a saddle.
    const bool exists =
        std::ranges::any_of(found.reports, [](const MeanReport& one) { return one.variance >= 0; });
    if (is_exact && runtime_.ranks().sum(exists ? 1 : 0) > 0)
      keep_better(descend(membership, kicked(found.points, k), roughly, false), found);
    variances.push_back(found.reports[0].variance);
    keep_better(found, best);
  }
  if (is_in_doubt()) {
    throw InputError(
        fmt::format("{} is spread so evenly that its mean cannot be told from other local minima of the "
                    "variance: only {} of {} "
                    "descents reached the best one\nGive --starts N to take the best of N descents, or "
                    "average smaller groups.",
                    points_.items().array().name(), count_witnesses(), variances.size()));
  }
  for (int round = 0; round < 20 && is_exact && affordable > 0 && try_hops(membership, roughly, best);)
    ++round;
  if (roughly.tolerance == settings.tolerance) return best;
  require_defined(best);
  return descend(membership, best.points, settings, false);
}

/// Neighbouring minima lie where the farthest point is reached the other way round: along its geodesic.
template <class Real>
bool KarcherMeans<Real>::try_hops(const Membership& membership, const MeanSettings& settings,
                                  Means<Real>& best) {
  require_defined(best);
  std::vector<Real> farthest;
  for (const std::vector<Member>& members : farthest_members(membership, best))
    std::ranges::copy(point(members[0].item), std::back_inserter(farthest));
  accepted_.assign(farthest);
  const std::vector<Real> way = chart(current_.all(), accepted_.all());
  const std::vector<Real> from = best.points;
  bool is_better = false;
  // A point that changes sides moves the mean by about twice its distance over the number of points.
  for (Index parts = 2; parts < points_.size(); parts *= 2) {
    const double share = static_cast<double>(parts) / static_cast<double>(points_.size());
    for (const double signed_share : {-share, share}) {
      std::vector<Real> steps = way;
      for (Real& step : steps) step *= static_cast<Real>(signed_share);
      current_.assign(from);
      is_better |= keep_better(descend(membership, moved(current_.all(), steps), settings, false), best);
    }
  }
  return is_better;
}

}  // namespace infogeo::geometry
