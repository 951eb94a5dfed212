#pragma once

#include "engine/data/formula.hpp"
#include "engine/io/array/labels.hpp"

namespace infogeo::features {

/// The items that features are taken from, such as images or time series.
struct Collection {
  Index count = 0;
  std::function<std::string(Index)> name_of;
  std::vector<Source> inputs;  // which the output must not replace
  std::vector<std::string> ids;
  std::optional<Labels> labels;
  Element precision = Element::float64;
};

/// Work on the host that gives some rows of a result for each item.
struct Extraction {
  /// Any thread may run a task. It throws an ItemFault if it cannot use its item.
  using Task = std::function<Parts()>;

  std::vector<std::pair<std::string, Shape>> parts;  // the first is "result"
  /// Reads an item on the main thread, and returns the rest of the work.
  std::function<Task(Index item)> load;
  /// How many items a thread takes at a time.
  Index batch = 1;
  /// How many rows each item gives; empty for one each.
  std::vector<Index> rows;

  /// More parts, whose values are known beforehand.
  std::vector<ResultPart> extra_parts;
  std::function<void(ResultStream&)> write_extra_parts;
};

/// Shares the items among ranks and threads, and writes their rows in order. Collective.
ArrayResult extract(const Collection& items, const Extraction& extraction, const Sink& output,
                    const ArraySettings& arrays, Attributes attributes, Runtime& runtime);

/// Throws an ItemFault. In the message, `why` follows the item's name.
[[noreturn]] inline void refuse_input(Status status, const std::string& why) {
  Operand{}.refuse(status, why);
}

}  // namespace infogeo::features
