#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "engine/data/feed.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::geometry {

/// How many values one item has in each form.
struct ManifoldSizes {
  Index raw;
  Index prepared;
  Index chart;
  Index coordinates;
};

/// What the commands must know of a manifold's distances.
struct DistanceTraits {
  /// Infinity is a valid distance. A distance that does not exist is then negative or NaN.
  bool may_be_infinite = false;
  /// A pair costs so little that pairs should come in larger tiles.
  bool are_cheap = false;
  /// Why a result may not exist, in words that follow "the result for these items".
  std::string failure = "overflows, or lies outside the manifold";
  /// If logarithms come from a search on a grid, a mean's gradient falls to about this share of the spread.
  double noise = 0;
  /// A mean with all its points within this distance is the global one (Afsari, 2011).
  double convex_radius = HUGE_VAL;
};

/// What means, classifiers, clustering and the commands need of a manifold with its metric.
///
/// Calls take whole batches in a device's memory and are queued on its stream. Points go in prepared and come
/// out raw; tangent vectors are raw. A result that does not exist is not finite.
template <class Real>
class Manifold {
 public:
  using In = Rows<const Real>;
  using Out = Rows<Real>;

  virtual ~Manifold() = default;

  virtual ManifoldSizes sizes() const = 0;
  virtual DistanceTraits traits() const { return {}; }
  /// If results are found by iteration, the largest residual so far. Waits for the device.
  // NOLINTNEXTLINE(portability-template-virtual-member-function): it suits every Real
  virtual std::optional<double> residual() const { return std::nullopt; }

  /// Gives each point a status, and works out what the other calls need of each, such as its factors.
  virtual void prepare(const RawItems<Real>& points, Out prepared) = 0;
  virtual void judge_vectors(const RawItems<Real>& vectors) = 0;
  /// Says why an item was refused, and what to do, in words that follow the item's name.
  virtual std::string explain(std::span<const double> item, Status status, double epsilon,
                              bool is_regularised) const = 0;

  virtual void distances(const Pairs<Real>& pairs, Real* out) = 0;
  /// The distances that a mean minimises. They differ from `distances` only where that smooths the points.
  virtual void unsmoothed_distances(const Pairs<Real>& pairs, Real* out) { distances(pairs, out); }
  virtual void geodesic(Index count, In from, In to, Real time, Out out) = 0;
  virtual void log(Index count, In base, In points, Out out) = 0;
  virtual void exp(Index count, In base, In vectors, Out out) = 0;
  /// Parallel transport along the geodesic.
  virtual void transport(Index count, In from, In to, In vectors, Out out) = 0;
  /// A function that gives the logarithms at one base point as vectors of features. It must not outlive the
  /// base point or the manifold.
  using Coordinates = std::function<void(Index count, In points, Out out)>;
  virtual Coordinates coordinates_at(const Real* base) = 0;

  /// The logarithm and the exponential in whatever frame is cheapest, as long as the Euclidean norm there is
  /// the metric's.
  virtual void to_chart(Index count, In base, In points, Out out) = 0;
  virtual void from_chart(Index count, In base, In steps, Out out) = 0;
};

/// A divergence, or a distance without geodesics. It refuses all that needs them.
template <class Real>
class DistancesOnly : public Manifold<Real> {
  using In = Rows<const Real>;
  using Out = Rows<Real>;

 public:
  void judge_vectors(const RawItems<Real>& /*vectors*/) override { refuse(); }
  void geodesic(Index /*count*/, In /*from*/, In /*to*/, Real /*time*/, Out /*out*/) override { refuse(); }
  void log(Index /*count*/, In /*base*/, In /*points*/, Out /*out*/) override { refuse(); }
  void exp(Index /*count*/, In /*base*/, In /*vectors*/, Out /*out*/) override { refuse(); }
  void transport(Index /*count*/, In /*from*/, In /*to*/, In /*vectors*/, Out /*out*/) override { refuse(); }
  typename Manifold<Real>::Coordinates coordinates_at(const Real* /*base*/) override { refuse(); }
  void to_chart(Index /*count*/, In /*base*/, In /*points*/, Out /*out*/) override { refuse(); }
  void from_chart(Index /*count*/, In /*base*/, In /*steps*/, Out /*out*/) override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw input_error("this {} has no geodesics or means\nIt serves distances and {}. For the rest, use {}.",
                      key("metric"), key("method", "knn"), key("metric", "fisher-rao"));
  }
};

}  // namespace infogeo::geometry
