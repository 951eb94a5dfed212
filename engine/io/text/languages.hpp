#pragma once

// A language goes by its English name in lower case, as its stemmer does, or if it is a rarer one by its
// code.

#include <string>
#include <string_view>

namespace infogeo {

/// "german" for "de" or "de-AT". A code that is not known stays as it is.
std::string language_of_code(std::string_view code);
/// Takes a name or an ISO 639 code, in any letter case. Throws if it is neither.
std::string language_named(std::string_view text);

}  // namespace infogeo
