#pragma once

// What libFuzzer and the seeded property tests put their inputs through. An InputError is a right answer.

#include <map>
#include <string>
#include <vector>

namespace infogeo::fuzz {

/// Sound inputs, by target. Each begins with a byte that picks the format, and one that picks flags.
const std::map<std::string, std::vector<std::string>>& examples();

/// Returns whether the input was accepted. Throws a logic_error if what was read does not add up.
bool run_target(const std::string& target, std::string_view input);

}  // namespace infogeo::fuzz
