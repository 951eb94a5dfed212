#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace infogeo {

/// The candidate that a mistyped `word` most likely means.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace infogeo
