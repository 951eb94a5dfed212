#pragma once

#include "kernels/core/view.hpp"

namespace infogeo::arrays {

struct NumberType {
  enum Kind { real, integer, natural };

  Kind kind = real;
  Index bytes = 8;
  bool big_endian = false;

  bool operator==(const NumberType&) const = default;
};

}  // namespace infogeo::arrays
