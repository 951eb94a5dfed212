#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/text/tokeniser.hpp"

namespace infogeo {

/// For one thread. A stem is valid until the next call.
using Stemmer = std::function<std::string_view(std::string_view word)>;

/// "none", then Snowball's, if the build has it.
std::vector<std::string> stemmer_languages();
/// Empty for "none", unless the letter case is Greek: it then takes the accents off, as Greek's stemmer does.
Stemmer open_stemmer(const std::string& language, LetterCase letter_case = LetterCase::usual);

}  // namespace infogeo
