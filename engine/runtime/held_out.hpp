#pragma once

#include <string_view>

#include "engine/io/array/array_reader.hpp"
#include "engine/io/array/labels.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo {

/// Throws, and advises the `cure`, if most of the test items are training items, in any order and in either
/// precision. Items that recur in training, as a few patterns of bits would, do not count. Collective.
void require_held_out(const ArrayReader& training, const ArrayReader& test, const Ranks& ranks,
                      std::string_view advice);

/// The `recorded_groups`, with a note for the user. Collective.
std::optional<Labels> groups_to_keep_whole(const Source& source, const ArrayReader& items,
                                           const Runtime& runtime);

}  // namespace infogeo
