#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>

#include "engine/runtime/ranks.hpp"
#include "kernels/core/view.hpp"

namespace infogeo::evolution {

/// One rank's share of a generation.
struct Candidates {
  View<const double, 2> points;  // one a row, all finite
  /// The first one's number in the whole run, from 0. The others follow it.
  Index first = 0;
  /// Whether a signal or the time limit asks the job to stop.
  std::function<bool()> should_stop;
};

/// Does what Objective::evaluate does, on the host.
using HostFunction = std::function<bool(const Candidates& candidates, double* values)>;

/// What is minimised. A value that is not finite is a failure.
class Objective {
 public:
  virtual ~Objective() = default;

  /// Whether points and values are in the device's memory, and work is queued on its stream. If not, they are
  /// the host's.
  virtual bool on_device() const { return false; }

  /// Whether other programs do the work, so that a rank that waits should leave them its core.
  virtual bool runs_programs() const { return false; }

  /// Gives each point a value. One that takes long returns false as soon as it `should_stop`.
  virtual bool evaluate(const Candidates& candidates, double* values) = 0;

  /// After `evaluate`, and the one call that is collective. Throws if workers have taken each other's values.
  virtual void require_own_values(const Candidates& /*candidates*/, const double* /*values*/,
                                  const Ranks& /*ranks*/) {}

  /// After the last evaluation. Throws if the values turn out to be unsound.
  virtual void finish() {}

  /// What is known of this rank's last failure, for a message; or nothing.
  virtual std::string last_failure() const { return {}; }
};

using Point = std::span<const double>;

inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

/// Journals store these numbers.
enum class EvaluationStatus : std::int64_t { ok, not_finite, unreadable, crashed, timed_out };
inline constexpr std::array evaluation_status_names{"ok", "not-finite", "unreadable", "crashed", "timed-out"};

/// A finished evaluation, as a journal stores it.
struct Evaluation {
  Index number = 0;
  double value = no_value;
  double seconds = 0;
  EvaluationStatus status = EvaluationStatus::ok;
};

inline EvaluationStatus status_of(double value) {
  return std::isfinite(value) ? EvaluationStatus::ok : EvaluationStatus::not_finite;
}

inline Point point_of(const Candidates& candidates, Index row) {
  return {candidates.points[row], static_cast<std::size_t>(candidates.points.extents[1])};
}

inline bool asks_to_stop(const Candidates& candidates) {
  return candidates.should_stop && candidates.should_stop();
}

}  // namespace infogeo::evolution
