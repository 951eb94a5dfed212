#include <fmt/ranges.h>

#include <set>

#include "drivers/commands/corpus/import.hpp"
#include "engine/corpus/function_words.hpp"
#include "engine/corpus/text/stop_lists.hpp"
#include "engine/corpus/text/word_lists.hpp"
#include "engine/corpus/word_identity.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/languages.hpp"

namespace infogeo::drivers {
namespace {

constexpr std::string_view unknown_language = "unknown";

std::string sorted_words(const std::unordered_set<std::string>& words) {
  return fmt::format("{}", fmt::join(std::set(words.begin(), words.end()), " "));
}

std::string language_of_stemmer(const std::string& stemmer) {
  return stemmer == "porter" ? "english" : stemmer.substr(0, stemmer.find('_'));
}

bool has_list(const std::string& language) { return stop_lists().contains(language); }

}  // namespace

std::string full_language_names(const std::string& given) {
  std::vector<std::string> names;
  for (const std::string& each : split_at(given == "auto" ? "" : given, ',')) {
    std::string name = each == unknown_language ? each : language_named(trim(each));
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return fmt::format("{}", fmt::join(names, ","));
}

ImportLanguage::ImportLanguage(ImportSettings& settings, const Attributes& like, bool spools_forms,
                               const Runtime& runtime)
    : settings_(settings), runtime_(runtime) {
  const WordSettings& words = settings.words;
  rules_.tokens = words.tokens.value_or(TokenRule::words);
  if (!words.stem.empty()) rules_.stem = words.stem;
  rules_.phrases = words.phrases;
  rules_.snippets = settings.snippets;
  if (words.phrases && rules_.tokens == TokenRule::spaces)
    throw input_error("{} does not go with {}, whose words may hold a _", key("phrases"),
                      key("tokens", "spaces"));

  settings.like.empty() ? take_own(spools_forms) : take_from(like);
  rules_.keeps_forms =
      rules_.stems() && spools_forms && (settings.like.empty() || shows_stems_as_words(like));
  if (rules_.stems()) rules_.stop_words = listed_;
  drop_words(listed_);

  // More stop words for --new-words leave alone how the text is stemmed.
  if (settings.like.empty()) return;
  const Stemmer stem = open_stemmer(rules_.stem, rules_.letter_case);
  for (const std::string& word : given_stop_words()) {
    if (!listed_.contains(word)) drop_as_common(stem ? std::string(stem(word)) : word);
  }
}

std::vector<std::string> ImportLanguage::given_stop_words() const {
  std::vector<std::string> words = read_stop_words(
      settings_.pruning.stop_words, settings_.inputs.options.table.encoding, rules_.letter_case);
  const std::string& more = settings_.pruning.stop_word;
  if (rules_.tokens == TokenRule::spaces) {
    for (const std::string& token : split_at(more, '\n')) words.push_back(normalise(token));
  } else {
    Tokeniser(rules_.letter_case).split(more, [&](std::string_view word) { words.emplace_back(word); });
  }
  return words;
}

void ImportLanguage::take_own(bool spools_forms) {
  const std::string declared = language_of_code(declared_language(settings_.inputs));
  if (!settings_.language.empty()) {
    names_ = split_at(settings_.language, ',');
    origin_ = LanguageOrigin::given;
  } else if (rules_.stem != "none" && spools_forms) {
    names_ = {language_of_stemmer(rules_.stem)};
    origin_ = LanguageOrigin::stemmer;
  } else if (!declared.empty()) {
    names_ = {declared};
    origin_ = LanguageOrigin::dump;
  }
  const std::string main = names_.empty() ? "" : names_[0];
  if (rules_.tokens == TokenRule::words && main == "greek" && spools_forms)
    rules_.letter_case = LetterCase::greek;
  if (rules_.tokens == TokenRule::words &&
      (main == "turkish" || main == "azerbaijani" || rules_.stem == "turkish"))
    rules_.letter_case = LetterCase::turkish;

  const std::string& lists = settings_.pruning.stop_words;
  for (std::string& word : given_stop_words()) listed_.insert(std::move(word));
  const bool stems_text = rules_.stem != "none" && rules_.tokens != TokenRule::spaces;
  if (stems_text && !spools_forms) {
    // The spool's first part was stemmed with these.
    if (lists.empty() && (main.empty() || main == "english")) add_list("english");
    is_settled_ = true;
  } else if (origin_ == LanguageOrigin::given
                 ? lists != "none"
                 : lists.empty() && rules_.stems() && rules_.tokens != TokenRule::spaces) {
    std::ranges::for_each(names_, [&](const std::string& name) { add_list(name); });
  }
}

void ImportLanguage::take_from(const Attributes& like) {
  for (const std::string& name : split_at(attribute_text(like, "language"), ','))
    names_.push_back(language_of_code(name));
  if (!settings_.language.empty() && split_at(settings_.language, ',') != names_)
    throw input_error("{} brings its own {}\nLeave that out.", key("like"), key("language"));
  origin_ = LanguageOrigin::like;
  // A vocabulary from counts or from a list says nothing of stop words, and they must not pass for new words.
  is_settled_ = like.contains("stop_words") || like.contains("stop_list");
  rules_.letter_case = letter_case_of(like);
  for (const std::string& term : split_at(attribute_text(like, "common_words"), ' ')) drop_as_common(term);
  for (std::string& word : split_at(attribute_text(like, "stop_list"), ' ')) listed_.insert(std::move(word));
  if (like.contains("stop_list")) return;
  for (const std::string& source : split_at(attribute_text(like, "stop_words"), '\n')) {
    if (source == "english") {
      add_list(source);
    } else if (source != "none" && settings_.new_words && settings_.pruning.stop_words.empty()) {
      runtime_.warn(
          fmt::format("{} does not hold the stop words of {}, so they count as new; {} leaves them out",
                      settings_.like, source, key("stop-words")));
    }
  }
}

void ImportLanguage::add_list(const std::string& language) {
  if (has_list(language)) listed_.insert(stop_lists().at(language).begin(), stop_lists().at(language).end());
}

void ImportLanguage::drop_words(const std::unordered_set<std::string>& words) {
  // German's "Meinung" has the stem "mein", and must stay. In English such a stem is as empty as the stop
  // word.
  const bool drops_stems = !rules_.keeps_forms || rules_.tokens == TokenRule::spaces ||
                           rules_.stem == "none" || language_of_stemmer(rules_.stem) == "english";
  for (const std::string& word : words) {
    if (drops_stems) stop_terms_.insert(word);
    if (rules_.keeps_forms) stop_terms_.insert(word + stop_word_mark);
  }
}

void ImportLanguage::drop_as_common(const std::string& term) {
  common_.insert(term);
  stop_terms_.insert(normalise(term));
}

void ImportLanguage::settle(const RawCorpus& corpus, TermKind kind, Index documents) {
  std::string& lists = settings_.pruning.stop_words;
  const bool is_prose = kind == TermKind::text && rules_.tokens != TokenRule::spaces;
  if (is_settled_ || (origin_ == LanguageOrigin::given ? lists == "none" : !is_prose || !lists.empty()))
    return;
  if (kind == TermKind::id) {
    if (std::ranges::all_of(names_, has_list) || !lists.empty()) return;
    throw input_error(
        "there is no list of stop words for {}, and counts do not show them\nGive {} with a file.",
        settings_.language, key("stop-words"));
  }

  std::optional<WordCensus> census;
  if (names_.empty()) {
    Languages found = recognise_languages(corpus, census.emplace(corpus));
    names_ = std::move(found.names);
    listed_.insert(found.stop_words.begin(), found.stop_words.end());
    origin_ = LanguageOrigin::words;
    if (names_.empty()) add_list("english");
  } else {
    std::ranges::for_each(names_, [&](const std::string& name) { add_list(name); });
  }
  drop_words(listed_);
  if (lists.empty()) {
    std::vector<std::string> used = names_.empty() ? std::vector<std::string>{"english"} : names_;
    std::erase_if(used, std::not_fn(has_list));
    lists = used.empty() ? "none" : fmt::format("{}", fmt::join(used, "\n"));
  }
  const std::string main = names_.empty() ? "" : names_[0];
  if (origin_ == LanguageOrigin::words && (main == "turkish" || main == "greek") &&
      rules_.tokens == TokenRule::words)
    runtime_.note(fmt::format("the language is {0}; {1} {0} would also apply its rules for capital letters",
                              main, key("language")));

  if (!census && names_ == std::vector<std::string>{"english"}) return;
  if (!census) census.emplace(corpus);
  derive(corpus, *census, documents);
}

void ImportLanguage::derive(const RawCorpus& corpus, const WordCensus& census, Index documents) {
  Derivation derivation = std::ranges::all_of(names_, has_list) ? Derivation::beyond_list : Derivation::all;
  const bool is_english = !names_.empty() && names_[0] == "english";
  if (origin_ == LanguageOrigin::words &&
      (names_.empty() || (is_english && census.short_share_of(listed_) < 0.7))) {
    derivation = Derivation::if_prose;
  } else if (derivation == Derivation::beyond_list && is_english) {
    return;
  } else if (origin_ == LanguageOrigin::words && census.short_share_of(listed_) < 0.5 &&
             census.words >= 1000 && names_[0] != "japanese") {
    derivation = Derivation::all;  // the list may be that of a related language; Japanese nouns are all short
  }
  for (const Term& term : derive_function_words(corpus, census, documents, derivation, listed_)) {
    if (stop_terms_.contains(normalise(term.word))) continue;
    drop_as_common(term.word);
    derived_.emplace_back(term.shown());
  }
  if (origin_ == LanguageOrigin::words && derivation != Derivation::beyond_list && !derived_.empty())
    names_.insert(names_.begin(), std::string(unknown_language));
  if (origin_ != LanguageOrigin::words && derivation == Derivation::all && derived_.empty())
    runtime_.warn(fmt::format(
        "there is no list of stop words for {}, and the text is too short to show them; {} takes a file",
        *std::ranges::find_if_not(names_, has_list), key("stop-words")));
}

Attributes ImportLanguage::attributes() const {
  Attributes attributes;
  if (!names_.empty()) attributes["language"] = fmt::format("{}", fmt::join(names_, ","));
  attributes["letter_case"] = std::string(name_of(rules_.letter_case));
  // What --like and --new-words need, so that they do not depend on a file, or on this build's lists.
  const std::vector<std::string>& english = stop_lists().at("english");
  const bool is_usual = settings_.pruning.stop_words == "english" &&
                        listed_ == std::unordered_set<std::string>(english.begin(), english.end());
  if (rules_.shapes_terms() || !(listed_.empty() || is_usual))
    attributes["stop_list"] = sorted_words(listed_);
  if (!common_.empty()) attributes["common_words"] = sorted_words(common_);
  return attributes;
}

}  // namespace infogeo::drivers
