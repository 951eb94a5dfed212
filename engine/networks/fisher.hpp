#pragma once

#include "engine/networks/prediction.hpp"

namespace infogeo::networks {

inline constexpr FileFormat fisher_format{"infogeo-fisher", 1, "a Fisher matrix"};

/// What is to be written.
struct FisherFileSettings {
  std::string form = "kronecker";
  std::optional<double> damping;
  bool no_spectra = false;
  Sink output;

  void declare(SettingList& list);
};

struct FisherSettings {
  ReadingSettings reading;
  std::string kind = "true";
  std::string labels;
  FisherFileSettings file;

  void declare(SettingList& list);
};

struct AssembleSettings {
  std::vector<std::string> arrays;  // each layer's activations, then its output gradients
  bool no_bias = false;
  std::string precision = "input";
  FisherFileSettings file;

  void declare(SettingList& list);
};

struct MatrixSummary {
  std::string name;
  Shape shape;
  /// Of the eigenvalues that rounding can tell from 0. The rank is -1 without spectra.
  Index rank = -1;
  double largest = NAN;
  double condition = NAN;
};

/// The root's is complete.
struct FisherSummary {
  Index examples = 0;
  double seconds = 0;  // until the matrices were summed
  std::vector<MatrixSummary> matrices;
};

/// Each is collective.
FisherSummary fisher_of_network(const FisherSettings& settings, Runtime& runtime);
FisherSummary fisher_of_arrays(const AssembleSettings& settings, Runtime& runtime);

}  // namespace infogeo::networks
