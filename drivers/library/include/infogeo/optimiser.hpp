#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "infogeo/communicator.hpp"
#include "infogeo/device.hpp"
#include "infogeo/session.hpp"
#include "infogeo/view.hpp"

namespace infogeo {

enum class SearchMethod : std::uint8_t { path_xnes, xnes, snes, cauchy, student, search_gradient };

/// The options of "nes minimize". A list has an entry for each parameter, or one for all.
struct SearchOptions {
  std::vector<double> start;
  std::vector<double> sigma{1.0};  // the first standard deviations
  std::vector<double> lower{};     // NOLINT(*-member-init): so that -Wextra lets callers leave it out
  std::vector<double> upper{};     // NOLINT(*-member-init)
  SearchMethod method = SearchMethod::path_xnes;
  std::optional<Index> population = std::nullopt;
  Index restarts = 0;
  bool maximize = false;
  std::optional<double> target = std::nullopt;
  std::optional<Index> max_evaluations = std::nullopt;
  Index seed = 0;
};

/// The search of "nes minimize", for a program that evaluates by itself:
///
///   while (optimiser.stop_reason().empty()) optimiser.tell(values_at(optimiser.ask()));
///
/// Each rank asks for its share of a generation, which may be empty. The constructor, `tell` and `restore`
/// are collective.
class Optimiser {
 public:
  using State = std::map<std::string, std::vector<double>>;

  /// Takes that command's options for the start, the bounds, the method, the ends and the device.
  Optimiser(Session& session, const Options& options);
  /// On the caller's device, which must outlive it, and with no session or lock.
  Optimiser(Device& device, const SearchOptions& options, const Communicator& communicator = {});
  Optimiser(Optimiser&&) noexcept;
  Optimiser& operator=(Optimiser&&) noexcept;
  ~Optimiser();

  std::int64_t dimension() const;
  /// One candidate after another, valid until `tell`. Asking again gives the same ones.
  std::span<const double> ask();
  /// A value that is not finite is a failure, and ranks last.
  void tell(std::span<const double> values);
  /// Ask and tell in the device's memory, in its stream's order: [candidates, dimension] and [candidates].
  /// Neither leaves the device, though `tell` waits for a few numbers from it.
  View<const double, 2> ask_on_device();
  void tell_on_device(View<const double> values);

  /// Empty while it goes on; then `target`, `budget`, `converged`, `flat`, `diverged`, `stagnant` or
  /// `failing`.
  std::string stop_reason() const;
  std::int64_t evaluations() const;
  std::int64_t generations() const;
  /// NaN until an evaluation succeeds.
  double best_value() const;
  std::vector<double> best_x() const;
  std::vector<double> mean() const;
  std::vector<double> standard_deviations() const;

  /// With the same options, another optimiser goes on from this with the same bits, on any number of ranks.
  State save() const;
  void restore(const State& state);

 private:
  struct Search;
  std::unique_ptr<Search> search_;
};

}  // namespace infogeo
