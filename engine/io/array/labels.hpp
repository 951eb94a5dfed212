#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace infogeo {

/// A class or group for each item: whole numbers, or text.
struct Labels {
  std::string source;  // as in "file.h5:/y"
  /// The distinct labels, in order. Numbers are in decimal, and ordered as numbers.
  std::vector<std::string> names;
  bool are_numbers = true;
  /// For each item, a place in `names`.
  std::vector<std::int32_t> codes;
  /// A table's row names, if it has them.
  std::vector<std::string> ids;
};

struct LabelRules {
  bool allows_gaps = false;  // an empty text has the code -1
  /// Another column of a table gives the ids if this holds for all its cells.
  std::function<bool(const std::string&)> names_an_item;
};

/// From any kind of array with one value an item: a vector, a single row or a single column. True and false
/// count as 1 and 0. `items` is how many are expected, which tells a CSV's header from a label, or -1.
Labels read_labels(const std::string& specification, std::int64_t items, const LabelRules& rules = {});
Labels text_labels(const std::string& source, const std::vector<std::string>& texts);

}  // namespace infogeo
