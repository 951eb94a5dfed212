#pragma once

#include "kernels/core/view.hpp"

namespace infogeo {

/// The half-open range [first, last).
struct Range {
  Index first = 0;
  Index last = 0;

  bool operator==(const Range&) const = default;
  Index size() const { return last - first; }
  bool contains(Index i) const { return first <= i && i < last; }
  /// Piece `part` of `parts` whose sizes differ by at most one.
  Range piece(Index part, Index parts) const {
    const auto edge = [&](Index p) { return first + size() / parts * p + size() % parts * p / parts; };
    return {edge(part), edge(part + 1)};
  }
};

}  // namespace infogeo
