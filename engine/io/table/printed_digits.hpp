#pragma once

#include <string_view>

#include "kernels/matrices/rounding.hpp"

namespace infogeo {

/// Sees a table's numbers, and finds to how many digits they were rounded.
class PrintedDigits {
 public:
  void see(std::string_view cell, double value);
  /// None for a few short numbers, which were typed and are exact.
  Rounding rounding() const;

 private:
  /// The most digits of some kind that a cell has, and how many have them.
  struct Most {
    int digits = -1000;
    Index cells = 0;
    Index values = 0;  // the distinct ones, counted up to 3
    double seen[3]{};

    void offer(int count, double value);
  };

  Index cells_ = 0;         // that are not 0
  bool are_floats_ = true;  // the first cells have the shortest digits that give a float32 back
  Most significant_;
  Most decimals_;
};

}  // namespace infogeo
