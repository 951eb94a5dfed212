// Where the curvature is positive, the variance has local minima: about one for each point that lies near the
// far side. So a descent is trusted only if all its points lie near it, and is otherwise repeated from other
// starts until several agree.

#include "engine/geometry/detail/karcher.hpp"

#include <numeric>

#include "engine/io/checksum.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::geometry {

template <class Real>
KarcherMeans<Real>::KarcherMeans(Points<Real>& points, Manifold<Real>& manifold, Runtime& runtime)
    : Base([this](const auto& visit, Index tile) { points_.for_batches(share_, visit, tile); }, manifold,
           runtime),
      points_(points) {
  const Index tile = Base::tile();
  const Range tiles =
      Range{0, ceil_div(points.size(), tile)}.piece(runtime.ranks().rank(), runtime.ranks().size());
  share_ = {std::min(tiles.first * tile, points.size()), std::min(tiles.last * tile, points.size())};
}

template <class Real>
std::vector<Real> KarcherMeans<Real>::point(Index item) {
  return moved(points_.load({{item, item + 1}, {}}), std::vector<Real>(sizes_.chart));
}

template <class Real>
std::vector<Real> KarcherMeans<Real>::first_members(const Membership& membership,
                                                    const std::vector<BadItem>& bad) {
  std::vector<Real> all(membership.groups * sizes_.raw);
  std::vector<bool> found(membership.groups);
  for (Index item = 0, left = membership.groups; item < points_.size() && left > 0; ++item) {
    const std::int32_t group = membership.group(item);
    if (group < 0 || found[group] || membership.weight(item) == 0 || is_among(bad, item)) continue;
    std::ranges::copy(point(item), &all[group * sizes_.raw]);
    found[group] = true;
    --left;
  }
  return std::ranges::count(found, false) == 0 ? all : std::vector<Real>();
}

template <class Real>
Means<Real> KarcherMeans<Real>::find(const Membership& membership, const std::vector<Real>& start,
                                     const MeanSettings& settings, bool show_progress) {
  Means<Real> means = descend(membership, start, settings, show_progress);
  require_defined(means);
  return means;
}

template <class Real>
void KarcherMeans<Real>::require_defined(const Means<Real>& means) const {
  if (std::ranges::any_of(means.reports,
                          [](const MeanReport& report) { return std::isnan(report.variance); }))
    throw InputError(points_.items().array().name() +
                     " has no mean: the logarithm of one of its points at another " +
                     manifold_.traits().failure);
}

template <class Real>
Means<Real> KarcherMeans<Real>::find_global(const Membership& membership, const std::vector<BadItem>& bad,
                                            const MeanSettings& settings) {
  const std::vector<Real> first = first_members(membership, bad);
  if (first.empty())
    throw input_error("{} has no usable point{} to average", points_.items().array().name(),
                      membership.weights.empty() ? "" : " with a weight above 0");
  if (settings.is_rough) return find(membership, first, settings, true);

  Means<Real> means{first, std::vector<MeanReport>(membership.groups)};
  if (manifold_.traits().convex_radius > 0) means = descend(membership, first, settings, true);
  // Afresh, since the first start depends on the order.
  for (const Index group : doubtful_groups(membership, means))
    means.set(group, search_group(membership, group, bad, settings));
  require_converged(means);
  return means;
}

template <class Real>
bool KarcherMeans<Real>::make_global(const Membership& membership, const std::vector<BadItem>& bad,
                                     const MeanSettings& settings, Means<Real>& means) {
  measure_variances(membership, means);
  bool has_moved = false;
  for (const Index group : doubtful_groups(membership, means)) {
    const Means<Real> found = search_group(membership, group, bad, settings);
    require_converged(found);
    if (!on_any_rank(improves_on(found.reports[0], means.reports[group]))) continue;
    means.set(group, found);
    has_moved = true;
  }
  return has_moved;
}

template <class Real>
void KarcherMeans<Real>::require_converged(const Means<Real>& means) const {
  require_defined(means);
  const auto late = std::ranges::find(means.reports, false, &MeanReport::converged);
  if (late == means.reports.end()) return;
  throw Error(
      fmt::format("the mean of {} did not converge: its gradient norm is {:.2g} after {} passes\nGive more "
                  "{}{}, or a larger {}.",
                  points_.items().array().name(), late->gradient_norm, late->iterations, key("iterations"),
                  sizeof(Real) == 4 ? fmt::format(", {}", key("precision", "f64")) : "", key("tolerance")));
}

template <class Real>
std::vector<Index> KarcherMeans<Real>::doubtful_groups(const Membership& membership,
                                                       const Means<Real>& means) {
  const double radius = manifold_.traits().convex_radius;
  if (std::isinf(radius)) return {};
  std::vector<Index> unsure(membership.groups);
  const std::vector<std::vector<Member>> farthest = farthest_members(membership, means);
  for (Index group = 0; group < membership.groups; ++group) {
    const bool is_sure =
        farthest[group].empty() || (means.reports[group].converged && -farthest[group][0].key < radius);
    unsure[group] = is_sure ? 0 : 1;
  }
  runtime_.ranks().sum(unsure);  // unlike GPUs could judge otherwise
  std::vector<Index> groups;
  for (Index group = 0; group < membership.groups; ++group) {
    if (unsure[group] > 0) groups.push_back(group);
  }
  return groups;
}

template <class Real>
Means<Real> KarcherMeans<Real>::search_group(const Membership& membership, Index group,
                                             const std::vector<BadItem>& bad, const MeanSettings& settings) {
  if (membership.groups == 1) return search(membership, points_.items().array().name(), settings);
  std::vector<Index> places;
  std::vector<double> weights;
  for (Index item = share_.first; item < share_.last; ++item) {
    if (membership.group(item) != group || is_among(bad, item)) continue;
    places.push_back(item);
    weights.push_back(membership.weight(item));
  }
  weights = runtime_.ranks().join(weights);
  Points<Real> members(points_.items().select(runtime_.ranks().join(places)), manifold_, runtime_);
  KarcherMeans alone(members, manifold_, runtime_);
  runtime_.ranks().on_each([&] { members.keep(alone.share_, cache_); });
  return alone.search({.weights = weights}, "the group that holds " + members.items().name_of(0), settings);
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
    std::vector<double> keys;
    for (const Real distance : distances_to_current(batch, membership)) keys.push_back(-distance);
    return keys;
  });
}

template <class Real>
std::vector<Real> KarcherMeans<Real>::distances_to_current(const PointBatch<Real>& batch,
                                                           const Membership& membership) {
  const Index count = batch.range.size();
  manifold_.unsmoothed_distances({bases_of(batch.range, membership), batch.prepared, count},
                                 results_.resize(count).data);
  return results_.to_host();
}

// A curve's logarithm is taken on the mean's grid, so a mean with an uneven grid would seem the best.
template <class Real>
void KarcherMeans<Real>::measure_variances(const Membership& membership, Means<Real>& means) {
  if (manifold_.traits().noise == 0) return;
  current_.assign(means.points);
  ReproducibleSums sums(2 * membership.groups);
  runtime_.ranks().on_each([&] {
    points_.for_batches(share_, [&](const PointBatch<Real>& batch) {
      const std::vector<Real> distances = distances_to_current(batch, membership);
      for (Index i = 0, item = batch.range.first; i < batch.range.size(); ++i, ++item) {
        const Index group = membership.group(item);
        const double weight = membership.weight(item);
        if (batch.statuses[i] != Status::fine || group < 0 || weight == 0) continue;
        sums.add(2 * group, weight * distances[i] * distances[i]);
        sums.add(2 * group + 1, weight);
      }
    });
  });
  const std::vector<double> totals = sums.totals(runtime_.ranks());
  for (Index group = 0; group < membership.groups; ++group) {
    double& variance = means.reports[group].variance;
    if (variance > 0) variance = totals[2 * group] / totals[2 * group + 1];
  }
}

template <class Real>
bool KarcherMeans<Real>::improves_on(const MeanReport& now, const MeanReport& before) {
  const double slack = 64 * epsilon_of<Real> * before.variance;
  const bool falls = !std::isnan(now.variance) && !(now.variance >= before.variance - slack);
  return falls || (now.converged && !before.converged && now.variance <= before.variance + slack);
}

template <class Real>
bool KarcherMeans<Real>::keep_better(const Means<Real>& found, Means<Real>& best) {
  const bool is_better = improves_on(found.reports[0], best.reports[0]);
  if (is_better) best = found;
  return on_any_rank(is_better);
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
  std::vector<std::vector<Real>> starts;
  for (const Member& member : chosen[0]) starts.push_back(point(member.item));
  return starts;
}

/// Anywhere on the geodesic to one of the members, or on its mirror image.
template <class Real>
std::vector<Real> KarcherMeans<Real>::start_towards(const std::vector<Real>& from,
                                                    const std::vector<std::vector<Real>>& members,
                                                    Index number) {
  Random random(0, RandomUse::mean_starts, number);
  current_.assign(from);
  accepted_.assign(members[random.below(std::ssize(members))]);
  const auto share = static_cast<Real>(2 * random.uniform() - 1);
  std::vector<Real> steps = chart(current_.all(), accepted_.all());
  for (Real& step : steps) step = std::isfinite(step) ? step * share : 0;
  return moved(current_.all(), steps);
}

// A manifold takes a point that is nearly on it as the nearest that is, so noise leads to a tangent vector.
template <class Real>
std::vector<Real> KarcherMeans<Real>::kicked(const std::vector<Real>& point, Index number) {
  const auto norm_of = [](const std::vector<Real>& values) {
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  };
  const auto scale_to = [&](std::vector<Real>& values, double norm) {
    const double factor = norm / norm_of(values);
    for (Real& value : values) value = std::isfinite(factor * value) ? static_cast<Real>(factor * value) : 0;
  };
  Random random(0, RandomUse::mean_starts, number, 1);
  std::vector<Real> shaken(point.size());
  for (Real& noise : shaken) noise = static_cast<Real>(2 * random.uniform() - 1);
  scale_to(shaken, std::min(1e-4 * norm_of(point), 2e-4));
  std::ranges::transform(shaken, point, shaken.begin(), std::plus());
  current_.assign(point);
  accepted_.assign(shaken);
  std::vector<Real> steps = chart(current_.all(), accepted_.all());
  scale_to(steps, 0.2);
  return moved(current_.all(), steps);
}

template <class Real>
Means<Real> KarcherMeans<Real>::search(const Membership& membership, const std::string& name,
                                       const MeanSettings& settings) {
  // A better minimum that draws as many starts as the best one is then missed once in 2^8 searches.
  constexpr Index witnesses = 8;
  const double noise = manifold_.traits().noise;
  const bool is_exact = noise == 0;
  // Many points leave fewer and shallower minima, and each start costs more.
  const Index affordable = (Index{1} << 18) / (points_.size() * sizes_.chart);
  const Index least = settings.starts.value_or(std::clamp<Index>(affordable, 3, is_exact ? 32 : 12));
  const Index most = settings.starts.value_or(std::clamp<Index>(16 * affordable, 64, is_exact ? 4096 : 256));
  // The variance errs by the square of this, which is enough to rank the minima.
  MeanSettings roughly = settings;
  if (is_exact) roughly.tolerance = std::max(settings.tolerance.value_or(0), 1e-6);

  const std::vector<std::vector<Real>> members = member_starts(membership, std::min<Index>(most, 64));
  Means<Real> best{members[0], {{.variance = NAN}}};
  std::vector<double> variances;
  // Minima count as one if they are within about a tenth of the mean's standard error. On a grid they are so
  // many that only the whole of that error, beside the distances' own noise, can be asked.
  const auto count_witnesses = [&] {
    const double excess =
        (is_exact ? 0.01 : 1) / static_cast<double>(points_.size()) + noise + 64 * epsilon_of<Real>;
    return std::ranges::count_if(variances, [&](double variance) {
      return variance <= best.reports[0].variance * (1 + excess) + 1e-4 * noise * noise;
    });
  };
  // One that has not converged is refused for that.
  const auto is_in_doubt = [&] {
    return on_any_rank(!settings.starts && best.reports[0].converged && count_witnesses() < witnesses);
  };
  Progress progress(runtime_, "seeking the global mean", "starts", 0);
  for (Index k = 0; k < least || (k < most && is_in_doubt()); progress.update(++k)) {
    const std::vector<Real>& member = members[k % std::ssize(members)];
    Means<Real> found = descend(
        membership, k < std::ssize(members) ? member : start_towards(member, members, k), roughly, false);
    // The starts keep to any plane that holds the points, and what is least there may be a saddle.
    if (is_exact && on_any_rank(found.reports[0].variance >= 0))
      keep_better(descend(membership, kicked(found.points, k), roughly, false), found);
    measure_variances(membership, found);
    variances.push_back(found.reports[0].variance);
    keep_better(found, best);
  }
  if (is_in_doubt()) {
    throw input_error(
        "{} is spread so evenly that its mean cannot be told from other local minima of the variance: only "
        "{} of {} descents reached the best one\nGive {} N to take the best of N descents, or average "
        "smaller groups.",
        name, count_witnesses(), variances.size(), key("starts"));
  }
  // Each way of matching the curves has its own minimum, and the better ones lie near the good ones.
  for (Index k = most, fails = 0; !is_exact && !settings.starts && fails < witnesses; ++k) {
    Means<Real> found = descend(membership, start_towards(best.points, members, k), roughly, false);
    measure_variances(membership, found);
    const bool is_clearly_better = found.reports[0].variance < best.reports[0].variance * (1 - noise * noise);
    fails = on_any_rank(found.reports[0].converged && is_clearly_better) ? 0 : fails + 1;
    if (fails == 0) best = found;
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
  accepted_.assign(point(farthest_members(membership, best)[0][0].item));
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

template class KarcherMeans<float>;
template class KarcherMeans<double>;

}  // namespace infogeo::geometry
