#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace infogeo {

/// Splits at blanks, with a shell's quotes, backslashes and `~/`. Refuses what only a shell could do, and a
/// line without a word.
std::vector<std::string> split_words(std::string_view line);

/// The absolute path of a program, which is looked for in PATH unless its name has a slash.
std::string find_program(const std::string& name);

}  // namespace infogeo
