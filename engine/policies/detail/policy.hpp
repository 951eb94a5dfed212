#pragma once

#include <valarray>

#include "engine/networks/model.hpp"
#include "engine/policies/detail/task.hpp"

namespace infogeo::policies {

inline constexpr FileFormat policy_format{"infogeo-policy", 1, "a policy"};

using Vector = std::valarray<double>;

inline std::span<double> span_of(Vector& x) { return {std::begin(x), x.size()}; }
inline View<const double, 2> as_one_row(const Vector& x) { return {std::begin(x), {1, std::ssize(x)}}; }
inline Vector vector_of(const std::vector<double>& x) { return {x.data(), x.size()}; }
inline std::vector<double> list_of(const Vector& x) { return {std::begin(x), std::end(x)}; }

/// On the host. Its parameters are a network's, and then a continuous action's log standard deviations.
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
