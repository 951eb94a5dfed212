#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/io/array/row_names.hpp"
#include "engine/io/source.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

class ArrayReader;

/// A class or group for each item: whole numbers, or text.
struct Labels {
  std::string source;  // as in "file.h5:/y"
  /// The distinct labels, in order. Numbers are in decimal, and ordered as numbers.
  std::vector<std::string> names;
  bool are_numbers = true;
  /// For each item, a place in `names`.
  std::vector<std::int32_t> codes;
  RowNames rows;
};

/// Numbers that are not whole.
struct NotLabels : InputError {
  using InputError::InputError;
};

struct LabelRules {
  /// The items' ids. If the labels have ids too, each item gets the label with its id.
  const RowNames* items = nullptr;
  const std::vector<Index>* batch = nullptr;  // of the items, which labels of several axes must have
  bool allows_gaps = false;                   // a missing label has the code -1
  /// For names rather than classes: the texts stay as they are, and none is missing.
  bool is_verbatim = false;
  /// Another column of a table gives the ids if this holds for all its cells.
  std::function<bool(const std::string&)> names_an_item;
};

/// From any kind of array with one value an item: a vector, a single row or a single column. True and false
/// count as 1 and 0. `items` is how many are expected, which tells a CSV's header from a label, or -1.
Labels read_labels(const Source& source, std::int64_t items, const LabelRules& rules = {});
/// Windows of one image are alike, and so are rows with one id. On both sides of a split they would flatter
/// the score. Nothing if no two items go together.
std::optional<Labels> recorded_groups(const Source& source, const ArrayReader& items);
Labels text_labels(const std::string& source, const std::vector<std::string>& texts);

}  // namespace infogeo
