#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "engine/evolution/objective.hpp"

namespace infogeo::evolution {

using Point = std::span<const double>;

inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

/// Journals store these numbers.
enum class EvaluationStatus : std::int64_t { ok, not_finite, unreadable, crashed, timed_out };
inline constexpr std::array evaluation_status_names{"ok", "not-finite", "unreadable", "crashed", "timed-out"};

/// A finished one, as a journal stores it.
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
