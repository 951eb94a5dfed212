#include "engine/io/text/languages.hpp"

#include <unicode/uloc.h>

#include <vector>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/spelling.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

// Codes and names in turn. ICU has these too, but in data that the bundle leaves out.
constexpr std::string_view named_codes =
    "af afrikaans ar arabic az azerbaijani be belarusian bg bulgarian bn bengali bs bosnian ca catalan ckb "
    "sorani "
    "cs czech cy welsh da danish de german el greek en english eo esperanto es spanish et estonian eu basque "
    "fa persian fi finnish fr french ga irish gl galician he hebrew hi hindi hr croatian hu hungarian "
    "hy armenian id indonesian is icelandic it italian ja japanese ka georgian kk kazakh ko korean la latin "
    "lt lithuanian lv latvian mk macedonian mr marathi ms malay nb norwegian ne nepali nl dutch nn norwegian "
    "no norwegian pl polish pt portuguese ro romanian ru russian sk slovak sl slovenian sq albanian sr "
    "serbian "
    "sv swedish sw swahili ta tamil te telugu th thai tl tagalog tr turkish uk ukrainian ur urdu "
    "vi vietnamese yi yiddish zh chinese";

std::string code_without_region(std::string_view code) {
  return normalise(code.substr(0, code.find_first_of("-_")));
}

}  // namespace

std::string language_of_code(std::string_view code) {
  std::string plain = code_without_region(code);
  for (std::string_view rest = named_codes; !rest.empty(); take_field(rest)) {
    if (take_field(rest) == plain) return std::string(take_field(rest));
  }
  return plain;
}

std::string language_named(std::string_view text) {
  std::string name = language_of_code(text);
  std::vector<std::string> names;
  for (std::string_view rest = named_codes; !take_field(rest).empty();) {
    if (names.emplace_back(take_field(rest)) == name) return name;
  }
  for (const char* const* code = uloc_getISOLanguages(); *code != nullptr; ++code) {
    if (*code == name) return name;
  }
  throw input_error("the language '{}' is not known\nGive its English name, as in {}, or its ISO 639 code.",
                    excerpt(text), nearest(name, names));
}

}  // namespace infogeo
