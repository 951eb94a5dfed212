#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace infogeo {

/// For one thread. A stem is valid until the next call.
using Stemmer = std::function<std::string_view(std::string_view word)>;

/// "none", then Snowball's, if the build has it.
std::vector<std::string> stemmer_languages();
/// Empty for "none".
Stemmer open_stemmer(const std::string& language);

}  // namespace infogeo
