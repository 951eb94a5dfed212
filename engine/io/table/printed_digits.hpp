#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "kernels/matrices/rounding.hpp"

namespace infogeo {

/// Sees a table's numbers, and finds to how many digits they were rounded.
class PrintedDigits {
 public:
  void see(std::string_view cell, double value);
  /// None for a few short numbers, which were typed and are exact.
  Rounding rounding() const;
  int most_significant_digits() const { return significant_.digits; }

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

/// How many of an array's first items show its precision.
constexpr Index items_to_survey(Index items, Index item_size) {
  return std::min(items, ceil_div(256, item_size));
}
/// Finds whether doubles were once floats, or were rounded to some decimal digits.
Rounding rounding_of_doubles(std::span<const double> values);

}  // namespace infogeo
