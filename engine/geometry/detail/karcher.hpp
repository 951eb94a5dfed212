#pragma once

#include "engine/geometry/detail/karcher_descent.hpp"

namespace infogeo::geometry {

/// Karcher means of groups of a user's points, which the ranks share out.
template <class Real>
class KarcherMeans : private KarcherDescent<Real> {
 public:
  KarcherMeans(Points<Real>& points, Manifold<Real>& manifold, Runtime& runtime);

  /// This rank's points.
  Range share() const { return share_; }
  /// Keeps this rank's points on the device if they fit, and lists the bad ones of all ranks. Collective.
  std::vector<BadItem> load(const CacheSettings& cache, const ArraySettings& arrays) {
    cache_ = cache;
    runtime_.ranks().on_each([&] { points_.keep(share_, cache); });
    return points_.check(arrays, share_);
  }

  /// A point as the manifold sees it, regularised if the user asked for that.
  std::vector<Real> point(Index item);
  /// The first member of each group, or nothing if some group has none.
  std::vector<Real> first_members(const Membership& membership, const std::vector<BadItem>& bad);

  /// Leaves out the points that are bad. A group with no weight keeps its start. Collective.
  Means<Real> find(const Membership& membership, const std::vector<Real>& start, const MeanSettings& settings,
                   bool show_progress);

  /// The means of least variance, whatever the order of the points. Throws if one does not converge, or
  /// cannot be told from other local minima. Collective.
  Means<Real> find_global(const Membership& membership, const std::vector<BadItem>& bad,
                          const MeanSettings& settings);

  /// Replaces those of `means` that are only local, and says whether any was. Throws likewise. Collective.
  bool make_global(const Membership& membership, const std::vector<BadItem>& bad,
                   const MeanSettings& settings, Means<Real>& means);

 private:
  struct Member {
    double key;
    Index item;
    Index group;
  };

  void require_defined(const Means<Real>& means) const;
  void require_converged(const Means<Real>& means) const;
  bool on_any_rank(bool holds) const { return runtime_.ranks().sum(holds ? 1 : 0) > 0; }
  /// The `most` members of each group with the least keys, which `keys_of` gives for a batch. Collective.
  std::vector<std::vector<Member>> least_members(
      const Membership& membership, Index most,
      const std::function<std::vector<double>(const PointBatch<Real>&)>& keys_of);
  /// Each group's farthest member from its mean, with its distance negated. Collective.
  std::vector<std::vector<Member>> farthest_members(const Membership& membership, const Means<Real>& means);
  std::vector<Real> distances_to_current(const PointBatch<Real>& batch, const Membership& membership);
  /// Recomputes the variances from distances, where those differ from the logarithms' norms. Collective.
  void measure_variances(const Membership& membership, Means<Real>& means);
  /// The groups with a member too far from their mean to be sure of it. Collective.
  std::vector<Index> doubtful_groups(const Membership& membership, const Means<Real>& means);
  /// Searches among the group's points alone, so that an easy group does not wait for a hard one.
  Means<Real> search_group(const Membership& membership, Index group, const std::vector<BadItem>& bad,
                           const MeanSettings& settings);

  // These are collective, and take one group.
  Means<Real> search(const Membership& membership, const std::string& name, const MeanSettings& settings);
  static bool improves_on(const MeanReport& now, const MeanReport& before);
  /// Says whether `found` was better.
  bool keep_better(const Means<Real>& found, Means<Real>& best);
  std::vector<std::vector<Real>> member_starts(const Membership& membership, Index most);
  std::vector<Real> start_towards(const std::vector<Real>& from,
                                  const std::vector<std::vector<Real>>& members, Index number);
  /// A point a little way off, in a random direction.
  std::vector<Real> kicked(const std::vector<Real>& point, Index number);
  bool try_hops(const Membership& membership, const MeanSettings& settings, Means<Real>& best);

  using Base = KarcherDescent<Real>;
  using Base::descend, Base::bases_of, Base::moved, Base::chart;
  using Base::manifold_, Base::runtime_, Base::sizes_, Base::current_, Base::accepted_, Base::results_;

  Points<Real>& points_;
  Range share_;
  CacheSettings cache_;
};

}  // namespace infogeo::geometry
