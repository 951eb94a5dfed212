#pragma once

// The function words of each language: our own for English, and a package's for the others, if the build
// found one.

#include <map>
#include <string>
#include <vector>

namespace infogeo {

/// The words as the tokeniser gives them, under the names that `language_named` gives.
const std::map<std::string, std::vector<std::string>>& stop_lists();

}  // namespace infogeo
