#pragma once

#include "engine/data/formula.hpp"
#include "engine/io/array/labels.hpp"

namespace infogeo::features {

/// What features are taken from, such as images.
struct Sources {
  Index count = 0;
  std::function<std::string(Index)> name_of;
  std::vector<std::string> files;
  std::vector<std::string> ids;
  std::optional<Labels> labels;
  Element precision = Element::float64;
};

/// Work on the host that gives some rows of a result for each source.
struct Extraction {
  /// Any thread may run it. It throws an ItemFault at what it refuses.
  using Task = std::function<Parts()>;

  std::vector<std::pair<std::string, Shape>> parts;  // the first is "result"
  /// On the main thread.
  std::function<Task(Index source)> load;
  /// Sources that a thread takes at a time.
  Index batch = 1;
  /// How many rows each gives; empty for one each.
  std::vector<Index> rows;

  /// More parts, which are known beforehand.
  std::vector<ResultPart> notes;
  std::function<void(ResultStream&)> write_notes;
};

/// Collective.
ArrayResult extract(const Sources& sources, const Extraction& extraction, const Sink& output,
                    const ArraySettings& arrays, Attributes attributes, Runtime& runtime);

template <class Settings>
Attributes recorded_operation(const Settings& settings, const std::string& operation) {
  Attributes attributes = recorded_settings(settings);
  attributes["operation"] = operation;
  return attributes;
}

/// `why` follows the source's name.
[[noreturn]] inline void refuse_source(Status status, const std::string& why) {
  Operand{}.refuse(status, why);
}

/// The first left singular vectors. Refuses the source, whose `what` the columns are, if there are too few.
Matrix leading_subspace(const Matrix& columns, Index dimension, double epsilon, const char* what);

/// As many whole numbers as `form` has parts, with commas between them.
std::vector<Index> whole_numbers(const std::string& text, const std::string& flag, std::string_view form);

}  // namespace infogeo::features
