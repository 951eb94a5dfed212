#pragma once

#include "engine/data/operand.hpp"
#include "engine/data/result_stream.hpp"

namespace infogeo {

using Operands = std::vector<Operand>;
using Parts = std::vector<Vector>;

/// A function of an item from each of some arrays, which runs on the host in f64. An array of one item serves
/// every row.
struct ItemFormula {
  std::vector<Items> inputs;
  std::vector<std::pair<std::string, Shape>> parts;  // the first is "result"
  /// It throws an ItemFault at what it refuses.
  std::function<Parts(const Operands&)> compute;

  Rounding rounding;  // that the result inherits
  bool may_be_infinite = false;
  /// An item takes milliseconds.
  bool is_slow = false;
  /// It calls a user's function.
  bool needs_main_thread = false;
};

/// Streams the rows through it. Collective.
ArrayResult apply_formula(const ItemFormula& formula, const Sink& output, const ArraySettings& arrays,
                          const Attributes& attributes, Runtime& runtime);

/// Throws unless the items have the shape that goes with those of `beside`.
void require_item_shape(const Items& items, const Shape& shape, const Items& beside);

Element result_precision(const ArraySettings& arrays, const std::vector<Items>& inputs);

/// ResultStream::write, in either precision.
void write_as(Element element, ResultStream& stream, const std::string& part, const Vector& values);

}  // namespace infogeo
