#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/evolution/search_space.hpp"
#include "engine/io/choices.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo::evolution {

enum class Method { path_xnes, xnes, snes, cauchy, student, search_gradient };
constexpr auto names_of(Method /*unused*/) {
  return std::array{"path-xnes", "xnes", "snes", "cauchy", "student", "search-gradient"};
}

/// How a search goes, and when it ends. The caller keeps each value within its range.
struct SearchSettings {
  Method method = Method::path_xnes;
  std::optional<Index> population;
  std::optional<double> mean_rate;
  std::optional<double> scale_rate;
  std::optional<double> shape_rate;
  bool adaptation_sampling = false;
  Index restarts = 0;
  bool maximize = false;
  std::optional<double> target;
  double tolerance = 1e-12;
  std::optional<Index> max_evaluations;

  /// Fills in the population and the budget. Throws if a setting does not go with the method or the
  /// dimension.
  void complete(Index dimension);
};

/// The variables of a search, by name.
using StateArrays = std::map<std::string, std::vector<double>>;

/// How far an optimiser has come. Values have the objective's own sign.
struct SearchProgress {
  Index generations = 0;
  Index evaluations = 0;
  Index failures = 0;
  Index restarts = 0;
  Index population = 0;
  double best_value = NAN;  // until an evaluation succeeds
  double generation_best = NAN;
  double generation_median = NAN;
};

/// Ask and tell. Each rank asks for its share of a generation, which may be empty, and tells their values:
///
///   while (optimiser.stop_reason().empty()) optimiser.tell(values_at(optimiser.ask()));
///
/// The constructor, `tell` and `restore` are collective. A value that is not finite is a failure, and ranks
/// last. The very first candidate is the start.
class Optimiser {
 public:
  Optimiser(const SearchSpace& space, SearchSettings settings, Runtime& runtime);
  ~Optimiser();

  /// The places in the generation of this rank's candidates.
  Range share() const;
  /// One candidate after another. Asking again gives the same ones.
  std::span<const double> ask();
  void tell(std::span<const double> values);
  /// Ask and tell in the device's memory, on its stream.
  View<const double, 2> ask_on_device();
  void tell_on_device(const double* values);

  /// Empty while it goes on; then `target`, `budget`, `converged`, `flat`, `diverged` or `failing`.
  std::string stop_reason() const;
  const SearchProgress& progress() const;
  /// The settings, with their defaults filled in.
  const SearchSettings& settings() const;
  /// NaN until an evaluation succeeds.
  std::vector<double> best_x() const;
  std::vector<double> mean() const;
  /// The spread of each parameter, or of its logarithm, as if there were no bounds.
  std::vector<double> standard_deviations() const;
  /// What has gone through all-reduces since the last restart.
  Index reduced_bytes() const;

  /// With the same space, settings and seed, another optimiser goes on from these with the same bits.
  StateArrays save() const;
  void restore(const StateArrays& arrays);
  /// For an objective that has changed: the distribution stays, and the best point and its value go.
  void forget_values();

 private:
  class Search;
  std::unique_ptr<Search> search_;
};

}  // namespace infogeo::evolution
