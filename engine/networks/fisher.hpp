#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/networks/assembly.hpp"
#include "engine/networks/source.hpp"

namespace infogeo::networks {

inline constexpr FileFormat fisher_format{"infogeo-fisher", 1, "a Fisher matrix"};

/// The targets over which the Fisher is a mean: all of the model's, one drawn for each example, or the
/// labels.
enum class FisherKind { expected, sampled, empirical };
constexpr auto names_of(FisherKind /*unused*/) { return std::array{"true", "sampled", "empirical"}; }

/// Passes this rank's share of the examples through the network, and adds them to the assembly. Collective.
template <class Real>
void add_examples(FisherAssembly<Real>& assembly, const Model& model, const ExampleSource& source,
                  FisherKind kind, Runtime& runtime);

/// Adds this rank's share of the rows of `arrays`: each layer's activations, and then its output gradients.
/// If a layer has one more input than its activations, that input is the bias's one. Collective.
template <class Real>
void add_arrays(FisherAssembly<Real>& assembly, const std::vector<Items>& arrays, Runtime& runtime);

struct MatrixSummary {
  std::string name;
  Shape shape;
  /// The rank and the condition count only eigenvalues above rounding. The rank is -1 without spectra.
  Index rank = -1;
  double largest = NAN;
  double condition = NAN;
};

/// A finished assembly, with the damped inverses and the eigenvalues of its matrices.
template <class Real>
class FisherMatrices {
 public:
  /// Finds inverses if there is a `damping`. Throws if a matrix is not finite, or is singular. Collective.
  FisherMatrices(const FisherAssembly<Real>& assembly, std::optional<double> damping, bool with_spectra,
                 Runtime& runtime);

  /// Matrix `k`'s damped inverse, if there is a damping; and its eigenvalues in descending order, if there
  /// are spectra. Not collective.
  std::vector<Real> inverse(Index k) const;
  std::vector<Real> eigenvalues(Index k) const;
  /// Writes matrix `k`, with its inverse and its eigenvalues. Not collective.
  MatrixSummary write(Hdf5File& file, Index k) const;

 private:
  void require_finite_sums() const;
  void find_spectra(MatrixSet<Real>& values) const;
  std::vector<Damping> dampings() const;

  const FisherAssembly<Real>& assembly_;
  const MatrixSet<Real>& matrices_ = assembly_.matrices();
  std::optional<double> damping_;
  bool with_spectra_;
  Runtime& runtime_;
  // The diagonal form needs neither of these.
  std::optional<MatrixSet<Real>> inverses_;
  std::optional<MatrixSet<Real>> spectra_;
};

}  // namespace infogeo::networks
