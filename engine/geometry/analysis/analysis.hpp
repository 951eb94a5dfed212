#pragma once

// Statistics in the tangent space at a mean, alignment of functions, and domain adaptation.

#include <array>

#include "engine/data/whole_array.hpp"
#include "engine/geometry/mean.hpp"
#include "engine/geometry/predictions.hpp"
#include "engine/io/choices.hpp"

namespace infogeo::geometry {

/// The good points of an array as vectors, a row each. Only the root has the rows.
struct TangentRows {
  Matrix rows;
  std::vector<Index> places;
  std::vector<BadItem> bad;

  Index items() const { return std::ssize(places) + std::ssize(bad); }
};

/// Points in the tangent space at the mean of the training points.
struct TangentSample {
  /// Collective.
  TangentSample(const Items& training, const std::optional<Items>& tested, const ManifoldSettings& manifold,
                const MeanRequest& request, bool with_logarithms, Runtime& runtime);

  Vector mean;
  MeanReport report;
  double epsilon = 0;
  TangentRows train;
  std::optional<TangentRows> test;
  Matrix logarithms;  // the training rows again, as users store tangent vectors

  /// The points that get results: the test points, or else the training points.
  const TangentRows& queries() const { return test ? *test : train; }
};

struct PrincipalGeodesics {
  Vector scores;      // a row for each query, NaN if it is bad
  Vector directions;  // tangent vectors at the mean, as users store them
  Vector variances;
  std::vector<double> shares;  // of the whole variance
};

/// Principal geodesic analysis (Fletcher, Lu, Pizer and Joshi, 2004), on the root. The sample needs its
/// logarithms. Keeps up to 10 components unless told how many. `name` is the training points' name in
/// messages.
PrincipalGeodesics principal_geodesics(const TangentSample& sample, std::optional<Index> components,
                                       const std::string& name);

struct PredictionErrors {
  double mean_absolute = 0;
  double root_mean_square = 0;
};
PredictionErrors prediction_errors(const Matrix& predictions, const Matrix& truth);

struct Regression {
  double penalty = 0;
  Matrix predictions;         // a row for each good query; a training point is predicted from the others
  PredictionErrors left_out;  // of the training points
};

/// Ridge regression (Turaga, Biswas and Chellappa, 2010), on the root. `values` and `groups` have a row for
/// each training point, good or bad. A group's points are left out together. Without a `penalty`, takes the
/// one with the least left-out error.
Regression regress(const TangentSample& sample, const Matrix& values, const std::optional<Labels>& groups,
                   std::optional<double> penalty);

struct AlignmentOptions {
  Index iterations = 20;  // the most for the mean, from each start
  Index starts = 12;
};

/// Each matrix has a row for each function, and each vector but `pattern` an entry.
struct Alignment {
  Matrix aligned;
  Matrix warps;      // from 0 to 1
  Vector distances;  // to the template
  Vector distances_before;
  Vector phases;   // the warps' Fisher-Rao angles to the identity
  Vector pattern;  // the template
  Index iterations = 0;
  bool converged = true;
};

/// Warps the rows in time to fit `pattern`, or else their elastic mean (Srivastava, Wu, Kurtek, Klassen and
/// Marron, 2011). Collective.
Alignment align_functions(const Matrix& functions, const std::optional<Vector>& pattern,
                          const AlignmentOptions& options, Runtime& runtime);

inline double root_mean_square(const Vector& values) { return std::sqrt(values.cwiseAbs2().mean()); }

enum class AdaptationMethod { kernel, sampled, none };
constexpr auto names_of(AdaptationMethod /*unused*/) { return std::array{"kernel", "sampled", "none"}; }

enum class DomainScaling { standard, histogram, none };
constexpr auto names_of(DomainScaling /*unused*/) { return std::array{"standard", "histogram", "none"}; }

struct AdaptationOptions {
  AdaptationMethod method = AdaptationMethod::kernel;
  std::optional<Index> dimension;  // of each domain's principal subspace
  Index steps = 10;                // between sampled subspaces
  DomainScaling scaling = DomainScaling::standard;
};

/// One domain's items, each a row of features.
struct Domain {
  /// Reads them, and divides histograms by their sums. Collective.
  Domain(Items opened, DomainScaling scaling, const ArraySettings& arrays, const Ranks& ranks);

  Items items;
  WholeArray good;
};

/// Scales each domain, and replaces its rows x by x M. Returns M, which spans the geodesic between the
/// domains' principal subspaces (Gopalan, Li and Chellappa, 2011; Gong, Shi, Sha and Grauman, 2012).
Matrix adapt_domains(Domain& source, Domain& target, const AdaptationOptions& options);

/// Adapts the domains, and classifies the target's items by a vote of their nearest `neighbours`. The voters
/// are the source's good items, and then the `examples`: labelled rows of the target's domain, if there are
/// any. Collective.
Predictions classify_adapted(Domain source, Domain target, const Matrix& examples,
                             const std::vector<std::int32_t>& voter_classes, Index neighbours,
                             const AdaptationOptions& options, Runtime& runtime);

}  // namespace infogeo::geometry
