#include "engine/geometry/cluster.hpp"

#include <fmt/format.h>

#include "engine/data/result_stream.hpp"
#include "engine/geometry/detail/karcher.hpp"
#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/reproducible_sum.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::geometry {
namespace {

/// Labels and distances are of this rank's share. A bad point has the label -1.
template <class Real>
struct Clustering {
  Means<Real> centres;
  std::vector<std::int32_t> labels;
  std::vector<Real> distances;
  ClusterResult result;
};

template <class Real>
class KMeans {
 public:
  KMeans(const ClusterSettings& settings, const Items& items, Manifold<Real>& manifold, Runtime& runtime)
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
    while (now.result.converged && karcher_.make_global(members(now), bad_, settings_.mean, now.centres)) {
      now.result.converged = assign(now) == 0;
      const bool is_final = now.result.converged;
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
    for (bool settled = false; !now.result.converged && now.result.rounds < settings_.rounds;) {
      const bool exact = settled || now.result.rounds + 1 == settings_.rounds;
      now.centres = karcher_.find(members(now), now.centres.points,
                                  exact ? settings_.mean : MeanSettings{1e-3, 2}, false);
      settled = assign(now) == 0;
      now.result.converged = settled && exact;
      progress.update(++now.result.rounds);
      if (now.result.converged && !std::ranges::all_of(now.centres.reports, &MeanReport::converged)) {
        now.result.converged = false;
        break;
      }
    }
    ReproducibleSums inertia(1);
    now.result.sizes.assign(settings_.clusters, 0);
    for (Index i = 0; i < share_.size(); ++i) {
      if (now.labels[i] < 0) continue;
      inertia.add(0, double{now.distances[i]} * now.distances[i]);
      ++now.result.sizes[now.labels[i]];
    }
    ranks_.sum(now.result.sizes);
    now.result.inertia = inertia.totals(ranks_)[0];
  }

  /// Each point to its nearest centre. Returns how many, on all ranks, changed.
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
          throw InputError(fmt::format("the distance from {} to every centre {}",
                                       points_.items().name_of(batch.range.first + i),
                                       manifold_.traits().failure));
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

  const ClusterSettings& settings_;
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

template <class Real>
ClusterResult find_clusters_as(const ClusterSettings& settings, const Items& items, Runtime& runtime) {
  const auto manifold = open_manifold<Real>(settings.manifold, items.array(), runtime);
  Shape centres = items.array().item_shape();
  centres.insert(centres.begin(), settings.clusters);
  ResultLayout layout = layout_for(items,
                                   {{"result", Element::int32},
                                    {"distance", element_of<Real>()},
                                    {"centres", element_of<Real>(), centres, false}},
                                   settings.arrays, provenance(settings, "cluster", {items}));
  layout.parts[2].input_columns = items.array().column_names();
  layout.attributes["seed"] = runtime.seed();
  ResultStream stream(runtime, settings.output, paths_of({items}), layout);

  KMeans<Real> k_means(settings, items, *manifold, runtime);
  Clustering<Real> best = k_means.run(0);
  for (Index restart = 1; restart < settings.restarts; ++restart) {
    Clustering<Real> other = k_means.run(restart);
    if (other.result.inertia < best.result.inertia) best = std::move(other);
  }
  k_means.make_centres_global(best);
  // Whoever limits the rounds asks for the clusters as they then stand.
  if (!best.result.converged &&
      (best.result.rounds < settings.rounds || settings.rounds == ClusterSettings().rounds))
    throw Error(fmt::format("the clusters of {} did not settle\nGive more {} or {}.", items.array().name(),
                            key("rounds"), key("iterations")));
  stream.write("result", runtime.ranks().gather(best.labels));
  stream.write("distance", runtime.ranks().gather(best.distances));
  stream.write("centres", best.centres.points);
  if (settings.arrays.skips_bad_items()) stream.write_status("status", items.size(), k_means.bad());
  stream.finish({{"inertia", best.result.inertia}, {"converged", best.result.converged}});
  best.result.array = {items.size(), std::ssize(k_means.bad()), result_shape(layout), element_of<Real>()};
  return best.result;
}

}  // namespace

void ClusterSettings::declare(SettingList& list) {
  list.argument("points", input, "An array of them");
  list.output(output, "Each point's cluster and /distance, and the /centres: .h5, .npy, .csv or .csv.gz")
      .required();
  list.include(manifold);
  list.integer("k", clusters, {1, 1 << 16}, "Number of clusters");
  list.integer("restarts", restarts, {1, 1 << 14}, "Starts from other seeds, of which the best is kept");
  list.integer("rounds", rounds, {1, 1'000'000}, "The most times that the centres move in one start");
  list.include(mean);
  list.include(arrays);
  list.include(cache);
}

ClusterResult find_clusters(const ClusterSettings& settings, Runtime& runtime) {
  const Items items(settings.input, point_form(settings.manifold), settings.arrays, runtime.ranks());
  if (items.size() < settings.clusters)
    throw InputError(fmt::format("{} has {} points, too few for {} {}", items.array().name(), items.size(),
                                 key("k"), settings.clusters));
  return in_precision(settings.arrays, {items},
                      [&]<class Real>(Real) { return find_clusters_as<Real>(settings, items, runtime); });
}

}  // namespace infogeo::geometry
