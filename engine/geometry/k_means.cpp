#include "engine/geometry/k_means.hpp"

#include "engine/geometry/detail/karcher.hpp"
#include "engine/geometry/detail/neighbours.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::geometry {
namespace {

template <class Real>
class KMeans {
 public:
  KMeans(const KMeansSettings& settings, const Items& items, Manifold<Real>& manifold, Runtime& runtime)
      : settings_(settings),
        runtime_(runtime),
        ranks_(runtime.ranks()),
        points_(items, manifold, runtime),
        karcher_(points_, manifold, runtime),
        share_(karcher_.share()),
        centres_(manifold, runtime.device()),
        tiles_(manifold, runtime),
        bad_(karcher_.load(settings.cache, settings.arrays)),
        manifold_(manifold) {}

  const std::vector<BadItem>& bad() const { return bad_; }

  Clustering<Real> run(Index restart) {
    Clustering<Real> now{{seeds(restart)}};
    assign(now);
    settle(now, fmt::format("clustering, start {} of {}", restart + 1, settings_.restarts));
    return now;
  }

  /// A centre that has followed its cluster may be only a local mean of it.
  void make_centres_global(Clustering<Real>& now) {
    while (now.converged && karcher_.make_global(members(now), bad_, settings_.mean, now.centres)) {
      now.converged = assign(now) == 0;
      const bool is_final = now.converged;
      settle(now, "clustering, from better centres");
      if (is_final) return;
    }
  }

 private:
  Membership members(const Clustering<Real>& now) const {
    return {settings_.clusters, now.labels, {}, share_.first};
  }

  /// Lloyd's rounds. While points still change sides, one step towards each mean is enough.
  void settle(Clustering<Real>& now, const std::string& activity) {
    Progress progress(runtime_, activity, "rounds", 0);
    for (bool settled = false; !now.converged && now.rounds < settings_.rounds;) {
      const bool exact = settled || now.rounds + 1 == settings_.rounds;
      now.centres = karcher_.find(members(now), now.centres.points,
                                  exact ? settings_.mean : MeanSettings{1e-3, 2}, false);
      settled = assign(now) == 0;
      now.converged = settled && exact;
      progress.update(++now.rounds);
      if (now.converged && !std::ranges::all_of(now.centres.reports, &MeanReport::converged)) {
        now.converged = false;
        break;
      }
    }
    ReproducibleSums inertia(1);
    now.sizes.assign(settings_.clusters, 0);
    for (Index i = 0; i < share_.size(); ++i) {
      if (now.labels[i] < 0) continue;
      inertia.add(0, double{now.distances[i]} * now.distances[i]);
      ++now.sizes[now.labels[i]];
    }
    ranks_.sum(now.sizes);
    now.inertia = inertia.totals(ranks_)[0];
  }

  /// Assigns each point to its nearest centre. Returns how many, on all ranks, changed.
  Index assign(Clustering<Real>& clustering, bool needs_centres = true) {
    centres_.assign(clustering.centres.points);
    clustering.labels.resize(share_.size(), -1);
    clustering.distances.resize(share_.size());
    Index changed = 0;
    const auto assign_batch = [&](const PointBatch<Real>& batch) {
      const Neighbours<Real> nearest = tiles_.nearest(batch, centres_, 1);
      for (Index i = 0, place = batch.range.first - share_.first; i < batch.range.size(); ++i, ++place) {
        const auto label =
            static_cast<std::int32_t>(batch.statuses[i] == Status::fine ? nearest.indices[i] : -1);
        if (needs_centres && label < 0 && batch.statuses[i] == Status::fine)
          throw input_error("the distance from {} to every centre {}",
                            points_.items().name_of(batch.range.first + i), manifold_.traits().failure);
        changed += std::exchange(clustering.labels[place], label) != label ? 1 : 0;
        clustering.distances[place] = label < 0 ? not_a_number<Real> : nearest.distances[i];
      }
    };
    ranks_.on_each([&] { points_.for_batches(share_, assign_batch); });
    return ranks_.sum(changed);
  }

  /// A point's chance goes with its squared distance from the seeds so far. The points race with exponential
  /// times at those rates, so that the draw needs no sum over ranks.
  std::vector<Real> seeds(Index restart) {
    std::vector<Real> all;
    std::vector<double> rates(share_.size(), 1);
    Clustering<Real> one;
    for (Index seed = 0; seed < settings_.clusters; ++seed) {
      std::pair<double, Index> winner{HUGE_VAL, 0};
      for (Index item = share_.first; item < share_.last; ++item) {
        Random random(runtime_.seed(), RandomUse::cluster_seeds, item, restart * settings_.clusters + seed);
        const double time = -std::log(random.uniform()) / rates[item - share_.first];
        if (time < winner.first && !is_among(bad_, item)) winner = {time, item};
      }
      const std::vector<double> times = ranks_.join(std::vector{winner.first});
      const Index rank = std::ranges::min_element(times) - times.begin();
      if (times[rank] == HUGE_VAL && seed == 0)
        throw InputError(points_.items().array().name() + " has no usable point");
      // Once every point is a seed, the last is repeated, and its cluster stays empty.
      if (times[rank] < HUGE_VAL) one.centres.points = karcher_.point(ranks_.from_each(winner.second)[rank]);
      all.insert(all.end(), one.centres.points.begin(), one.centres.points.end());
      assign(one, false);
      for (Index i = 0; i < share_.size(); ++i) {
        const double squared =
            one.labels[i] < 0 ? 1e300 : double{one.distances[i]} * one.distances[i];  // too far to measure
        rates[i] = seed == 0 ? squared : std::min(rates[i], squared);
      }
    }
    return all;
  }

  const KMeansSettings& settings_;
  Runtime& runtime_;
  const Ranks& ranks_;
  Points<Real> points_;
  KarcherMeans<Real> karcher_;
  Range share_;
  HeldPoints<Real> centres_;
  TiledDistances<Real> tiles_;
  std::vector<BadItem> bad_;
  const Manifold<Real>& manifold_;
};

}  // namespace

template <class Real>
Clustering<Real> find_clusters(const Items& items, Manifold<Real>& manifold, const KMeansSettings& settings,
                               Runtime& runtime) {
  KMeans<Real> k_means(settings, items, manifold, runtime);
  Clustering<Real> best = k_means.run(0);
  for (Index restart = 1; restart < settings.restarts; ++restart) {
    Clustering<Real> other = k_means.run(restart);
    if (other.inertia < best.inertia) best = std::move(other);
  }
  k_means.make_centres_global(best);
  // Whoever limits the rounds asks for the clusters as they then stand.
  if (!best.converged && (best.rounds < settings.rounds || settings.rounds == KMeansSettings().rounds))
    throw Error(fmt::format("the clusters of {} did not settle\nGive more {} or {}.", items.array().name(),
                            key("rounds"), key("iterations")));
  best.bad = k_means.bad();
  return best;
}

template Clustering<float> find_clusters(const Items&, Manifold<float>&, const KMeansSettings&, Runtime&);
template Clustering<double> find_clusters(const Items&, Manifold<double>&, const KMeansSettings&, Runtime&);

}  // namespace infogeo::geometry
