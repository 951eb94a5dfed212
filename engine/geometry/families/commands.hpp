#pragma once

// Exponential families (Amari and Nagaoka, 2000), on arrays of their parameters.

#include "engine/geometry/settings.hpp"
#include "engine/geometry/user_function.hpp"

namespace infogeo::geometry {

struct FamilyChoice {
  std::string name;
  std::string coordinates = "source";
  RowRules rules;

  void declare(SettingList& list);
};

struct FamilySettings {
  enum class Operation { convert, fisher, connection, jeffreys, bound, gradient, geodesic };

  Operation operation = Operation::convert;
  std::string first;
  std::string second;
  FamilyChoice family;
  std::string to = "natural";
  double alpha = 0;
  double at = 0.5;
  Index samples = 1;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct DivergenceSettings {
  std::string first;
  std::string second;
  FamilyChoice family;
  std::string kind = "kl";
  std::optional<double> alpha;
  UserFunctionSettings function;
  Pairing pairing;
  Sink output;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list);
};

struct FitSettings {
  std::string samples;
  FamilyChoice family;
  std::optional<Index> categories;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct FitResult {
  ArrayResult array;
  std::vector<double> parameters;
  double log_likelihood = 0;  // the mean over the samples
  double gradient_norm = 0;
};

/// All are collective.
ArrayResult run_family_operation(const FamilySettings& settings, Runtime& runtime);
ArrayResult measure_divergences(const DivergenceSettings& settings, Runtime& runtime);
FitResult fit_family(const FitSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
