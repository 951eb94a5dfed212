#pragma once

#include <string_view>

#include "engine/io/array/array_reader.hpp"
#include "engine/runtime/ranks.hpp"

namespace infogeo {

/// Throws, and advises the `cure`, if most of the test items are training items, in any order and in either
/// precision. Items that recur in training, as a few patterns of bits would, do not count. Collective.
void require_held_out(const ArrayReader& training, const ArrayReader& test, const Ranks& ranks,
                      std::string_view cure);

}  // namespace infogeo
