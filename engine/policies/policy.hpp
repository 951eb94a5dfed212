#pragma once

#include "engine/maths/linear_algebra.hpp"
#include "engine/networks/model.hpp"
#include "engine/policies/task.hpp"

namespace infogeo::policies {

inline constexpr FileFormat policy_format{"infogeo-policy", 1, "a policy"};

inline std::span<const double> span_of(const Vector& x) {
  return {x.data(), static_cast<std::size_t>(x.size())};
}
inline View<const double, 2> as_one_row(const Vector& x) { return {x.data(), {1, x.size()}}; }
inline Vector vector_of(const std::vector<double>& x) { return Vector::Map(x.data(), std::ssize(x)); }
inline std::vector<double> list_of(const Vector& x) { return {x.begin(), x.end()}; }

/// A policy on the host. The parameters are a network's, and then a continuous action's log standard
/// deviations.
struct Policy {
  Spaces spaces;
  networks::Architecture architecture;
  networks::Scaling input;
  Vector parameters;

  /// It takes observations as they are, and all discrete actions alike, or continuous ones about the middle.
  static Policy untrained(const Spaces& spaces, const std::string& hidden, Index seed);
  static Policy read(const Hdf5File& file);
  void write(Hdf5File& file) const;

  Index weights() const { return architecture.parameters(); }
  Index size() const { return weights() + std::ssize(spaces.lower); }
};

}  // namespace infogeo::policies
