#pragma once

#include <string>
#include <vector>

#include "kernels/core/view.hpp"

namespace infogeo {

/// What a file calls its rows.
struct RowNames {
  std::string source;
  std::vector<std::string> ids;  // or none
  bool are_declared = false;     // by the heading "id" or by --id-column
  bool are_positions = false;    // row numbers from 0, which pair rows but go into no result
  bool are_spare = false;        // only an unused column, which pairs with one of its heading and values
  std::string heading;           // folded
};

/// For each of the `items`, the row of `other` that has its id. Empty if the rows pair by position: when one
/// side has no ids, or they have none in common, unless they `must_match`. Throws if the pairing is in doubt.
std::vector<Index> pair_rows(const RowNames& items, const RowNames& other, bool must_match);

}  // namespace infogeo
