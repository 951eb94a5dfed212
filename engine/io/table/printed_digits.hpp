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
    std::vector<double> values;  // the first few distinct ones
    bool is_padded = false;      // one ends in a 0 that only a fixed format would print

    void offer(int count, double value, bool ends_in_zero);
  };

  /// Whether a program cut them to that length.
  bool were_cut(const Most& most) const;

  Index cells_ = 0;         // that are not 0
  bool are_floats_ = true;  // the first cells have the shortest digits that give a float32 back
  Most significant_;
  Most decimals_;
};

}  // namespace infogeo
