#pragma once

#include "kernels/matrices/rounding.hpp"
#include "kernels/matrices/rows.hpp"

namespace infogeo {

/// Items as users store them, in a device's memory.
template <class Real>
struct RawItems {
  Rows<const Real> rows;
  Index count = 0;
  /// The spacing of the numbers that they were stored in or are computed in, whichever is wider.
  Real epsilon = 0;
  /// Whether the user's regularisation applies. It does not to points that we made.
  bool mend = false;
  Status* statuses = nullptr;  // one for each, overwritten
  Rounding rounding;
};

}  // namespace infogeo
