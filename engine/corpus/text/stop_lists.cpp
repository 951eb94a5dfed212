#include "engine/corpus/text/stop_lists.hpp"

#include <algorithm>

#include "engine/io/text/languages.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

// Function words only, with the pieces that contractions split into.
constexpr std::string_view english_stop_words =
    "a about above across after again against all almost along already also although always am among an and "
    "another any anyone anything are aren around as at be became because become becomes been before behind "
    "being below beside besides between beyond both but by can cannot could couldn did didn do does doesn "
    "doing don done down during each eg either else enough etc even ever every everyone everything except "
    "few "
    "for from further had hadn has hasn have haven having he hence her here hers herself him himself his how "
    "however i ie if in indeed instead into is isn it its itself just least less ll many may me might more "
    "moreover most much must my myself neither never nevertheless no nobody none nor not nothing now of off "
    "often on once one only onto or other others otherwise our ours ourselves out over own per perhaps quite "
    "rather re same several shall she should shouldn since so some someone something sometimes still such "
    "than that the their theirs them themselves then there thereby therefore these they this those though "
    "through throughout thus to together too toward towards under unless until up upon us ve very via was "
    "wasn we well were weren what whatever when whenever where whereas wherever whether which while who "
    "whoever whom whose why will with within without would wouldn yet you your yours yourself yourselves";

/// A language's code or name, and its words between spaces.
using PackagedList = std::pair<std::string_view, std::string_view>;

std::vector<PackagedList> packaged_lists() {
  return {
#if __has_include("stop_lists.inc")
#include "stop_lists.inc"
#endif
  };
}

/// The lists spell each word one way, and texts spell these letters in two.
std::vector<std::pair<std::string, std::string>> other_spellings(const std::string& language) {
  if (language == "german") return {{"ß", "ss"}};
  if (language == "russian") return {{"е", "ё"}};
  if (language == "romanian") return {{"ş", "ș"}, {"ţ", "ț"}};
  if (language == "persian") return {{"ي", "ی"}, {"ك", "ک"}};
  if (language == "greek") return {{"σ ", "ς "}};
  return {};
}

/// Greek's list has no accents, and a word has one.
void add_accented(std::vector<std::string>& words) {
  for (const std::string& word : std::vector(words)) {
    for (const std::string_view vowel : {"α", "ε", "η", "ι", "ο", "υ", "ω"}) {
      for (std::size_t at = word.find(vowel); at != std::string::npos; at = word.find(vowel, at + 1))
        words.push_back(composed(std::string(word).insert(at + vowel.size(), "\u0301")));
    }
  }
}

std::vector<std::string> words_of_list(const std::string& language, std::string_view list) {
  std::vector<std::string> words = split_at(normalise(list), ' ');
  std::erase(words, "");
  for (const auto& [one, other] : other_spellings(language)) {
    for (std::size_t k = 0; k < words.size(); ++k) {  // the new spellings are varied in their turn
      const std::string word = words[k] + ' ';
      for (std::size_t at = word.find(one); at != std::string::npos; at = word.find(one, at + 1))
        words.emplace_back(trim(std::string(word).replace(at, one.size(), other)));
    }
  }
  if (language == "greek") add_accented(words);
  std::ranges::sort(words);
  words.erase(std::ranges::unique(words).begin(), words.end());
  return words;
}

}  // namespace

const std::map<std::string, std::vector<std::string>>& stop_lists() {
  static const auto lists = [] {
    std::map<std::string, std::vector<std::string>> all = {
        {"english", words_of_list("english", english_stop_words)}};
    for (const auto& [name, list] : packaged_lists()) {
      const std::string language = name.size() > 3 ? std::string(name) : language_of_code(name);
      all.emplace(language, words_of_list(language, list));
    }
    return all;
  }();
  return lists;
}

}  // namespace infogeo
