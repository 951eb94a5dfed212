#include <fmt/ranges.h>

#include "drivers/commands/corpus/import.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

/// Puts the words in the JSON under `name`, and returns them as a list for a sentence.
std::string list_words(const CommonestTerms& most, const char* name, Report& report) {
  std::vector<std::string> words;
  Json& listed = report.json[name] = Json::array();
  for (const Term& term : most.terms()) {
    listed.push_back({{"word", std::string(term.shown())}, {"tokens", term.tokens}});
    words.push_back(printable(excerpt(term.shown())));
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

void describe_language(const LanguageChoice& language, Report& report) {
  const std::string names = fmt::format("{}", fmt::join(language.names, ","));
  report.json["language"] = names.empty() ? Json() : Json(names);
  report.json["derived_stop_words"] = language.derived;
  if (names.empty()) return;
  report.text +=
      fmt::format("Language: {}", printable(fmt::format("{}", fmt::join(language.names, " and "))));
  if (language.origin == LanguageOrigin::words) report.text += ", going by its words";
  if (language.origin == LanguageOrigin::stemmer) report.text += ", going by the stemmer";
  if (language.origin == LanguageOrigin::dump) report.text += ", as the dump declares";
  if (!language.derived.empty()) {
    const auto first = std::span(language.derived).first(std::min<std::size_t>(language.derived.size(), 10));
    report.text += fmt::format("; stop words from the text itself: {}{}", fmt::join(first, ", "),
                               first.size() < language.derived.size()
                                   ? fmt::format(" and {} more", language.derived.size() - first.size())
                                   : "");
  }
  report.text += ".\n";
}

void describe_words(const ImportSettings& settings, const ImportResult& result, Report& report) {
  for (const auto& [title, name, most] : {std::tuple("kept", "kept_words", &result.kept),
                                          std::tuple("left out", "dropped_words", &result.dropped)}) {
    const std::string words = list_words(*most, name, report);
    if (!words.empty()) report.text += fmt::format("Most frequent words {}: {}\n", title, words);
  }
  if (settings.like.empty()) return;
  const CommonestTerms& news = result.news;
  const std::string kind = settings.new_words ? "new" : "missing";
  report.json[kind + "_terms"] = news.offered();
  report.json[kind + "_tokens"] = news.tokens();
  const std::string words = list_words(news, (kind + "_words").c_str(), report);
  if (news.offered() == 0) return;
  report.text += fmt::format("{} {} words with {} tokens that {} lacks: {}\n",
                             settings.new_words ? "Added" : "Apart from stop words, left out", news.offered(),
                             news.tokens(), settings.like, words);
  // A held-out part of the same text has new words too, but they are rare.
  if (!settings.new_words && 100 * result.addable_tokens >= result.size.tokens && result.addable_tokens > 0)
    report.text +=
        fmt::format("{} adds the frequent ones to the vocabulary, for a model that is to learn them.\n",
                    key("new-words"));
}

}  // namespace

Report describe_import(const ImportSettings& settings, const ImportResult& result, const Runtime& runtime) {
  if (!result.complete) {
    return {{{"complete", false}, {"documents", result.size.documents}},
            fmt::format(
                "Stopped early after {} documents, with the checkpoint {}.partial; add --resume to go on.\n",
                result.size.documents, settings.output.label),
            stopped_early};
  }
  Report report = describe_corpus(settings.output.label, result.size);
  report.json["complete"] = true;
  report.json["skipped_pages"] = result.skipped_pages;
  report.json["input_format"] = result.format;
  report.json["dropped_terms"] = result.dropped_terms;
  report.json["dropped_tokens"] = result.dropped_tokens;
  report.json["reading_ranks"] = result.reading_ranks;
  report.text += fmt::format("Read as {}", result.format);
  if (runtime.ranks().size() > 1)
    report.text += fmt::format(" by {} of the {} ranks", result.reading_ranks, runtime.ranks().size());
  if (result.dropped_terms > 0)
    report.text +=
        fmt::format("; left out {} terms with {} tokens", result.dropped_terms, result.dropped_tokens);
  if (result.skipped_pages > 0)
    report.text += fmt::format("; skipped {} redirects and other pages", result.skipped_pages);
  report.text += ".\n";
  describe_language(result.language, report);
  describe_words(settings, result, report);
  if (result.size.tokens == 0) runtime.warn("every document is empty");
  return report;
}

}  // namespace infogeo::drivers
