// A text is in a language if that language's stop words make up much of it.

#include <algorithm>
#include <numeric>

#include "engine/corpus/commonest_terms.hpp"
#include "engine/corpus/function_words.hpp"
#include "engine/corpus/text/stop_lists.hpp"
#include "engine/corpus/text/word_table.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

/// What a list finds among the words that no other has claimed.
struct ListFit {
  std::string language;
  Index words = 0;
  Index tokens = 0;
  Index long_tokens = 0;
};

ListFit fit_of(const std::string& language, const std::unordered_map<std::string, Index>& unclaimed) {
  ListFit fit{language};
  for (const std::string& word : stop_lists().at(language)) {
    const auto found = unclaimed.find(word);
    if (found == unclaimed.end()) continue;
    ++fit.words;
    fit.tokens += found->second;
    fit.long_tokens += count_characters(word) > WordCensus::short_word ? found->second : 0;
  }
  return fit;
}

/// Languages share short words by chance, as Polish does with Czech. So a list must also find long words,
/// or else most of the short ones, unless its language has a script to itself.
bool is_credible(const ListFit& fit, const WordCensus& census, bool is_main) {
  const bool is_its_own = fit.language == "japanese" || fit.language == "thai" ||
                          20 * fit.long_tokens >= fit.tokens ||
                          10 * (fit.tokens - fit.long_tokens) >= 6 * census.short_tokens;
  if (is_main) return fit.words >= 4 && 12 * fit.tokens >= census.tokens && is_its_own;
  return fit.words >= 8 && 200 * fit.tokens >= census.tokens && is_its_own;
}

/// Takes the list that finds most, then the one that finds most of the rest, and so on.
std::vector<std::string> candidate_languages(const WordCensus& census) {
  std::unordered_map<std::string, Index> unclaimed = census.listed;
  std::vector<std::string> languages;
  while (languages.size() < 32) {
    std::optional<ListFit> best;
    for (const auto& [language, list] : stop_lists()) {
      const ListFit fit = fit_of(language, unclaimed);
      const bool wins =
          !best || fit.tokens > best->tokens || (fit.tokens == best->tokens && language == "english");
      if (wins && is_credible(fit, census, languages.empty())) best = fit;
    }
    if (!best) break;
    languages.push_back(best->language);
    for (const std::string& word : stop_lists().at(best->language)) unclaimed.erase(word);
  }
  return languages;
}

/// Gives each document one of the candidates, since a word such as "war" or "die" is a function word in one
/// language and a topic's in another.
class LanguageVote {
 public:
  explicit LanguageVote(std::vector<std::string> languages)
      : languages_(std::move(languages)), listed_tokens_(languages_.size()) {
    for (std::size_t language = 0; language < languages_.size(); ++language) {
      for (const std::string& word : stop_lists().at(languages_[language])) {
        const std::int32_t id = words_.intern(word);
        lists_of_.resize(words_.size());
        lists_of_[id].push_back(language);
      }
    }
    tokens_.assign(words_.size(), std::vector<Index>(languages_.size()));
  }

  Languages run(const RawCorpus& corpus) {
    const auto lookup = [&](std::string_view word) {
      return count_characters(word) > 1 ? words_.find(word) : -1;
    };
    const auto count_all = [&](const DocumentSet& some) {
      for (Index d = 0; d < some.size(); ++d) count(some[d]);
    };
    corpus.replay(lookup, {}, count_all, nullptr);

    // A fiftieth of the text is enough to fill a topic.
    const Index all = std::reduce(listed_tokens_.begin(), listed_tokens_.end());
    const auto is_present = [&](std::size_t language) {
      return language == 0 || 50 * listed_tokens_[language] >= all;
    };
    Languages found;
    for (std::size_t language = 0; language < languages_.size(); ++language) {
      if (is_present(language)) found.names.push_back(languages_[language]);
    }
    for (Index id = 0; id < words_.size(); ++id) {
      if (std::ranges::none_of(lists_of_[id], is_present)) continue;
      Index as_function_word = 0;
      for (const std::size_t language : lists_of_[id]) as_function_word += tokens_[id][language];
      // English is quoted within documents of any language.
      const auto always_applies = [&](std::size_t language) {
        return language == 0 || (languages_[language] == "english" && is_present(language));
      };
      if (std::ranges::any_of(lists_of_[id], always_applies) ||
          2 * as_function_word >= std::reduce(tokens_[id].begin(), tokens_[id].end()))
        found.stop_words.emplace_back(words_[id]);
    }
    return found;
  }

 private:
  void count(const Document& document) {
    std::vector<Index> votes(languages_.size());
    for (const std::int32_t word : document.words) {
      for (const std::size_t language : lists_of_[word]) ++votes[language];
    }
    Index winner = std::ranges::max_element(votes) - votes.begin();
    if (votes[winner] < votes[0] + 2) winner = 0;  // one word may be a name
    for (Index k = 0; k < document.size(); ++k) {
      tokens_[document.words[k]][winner] += document.counts[k];
      listed_tokens_[winner] += document.counts[k];
    }
  }

  std::vector<std::string> languages_;
  WordTable words_;
  std::vector<std::vector<std::size_t>> lists_of_;  // by word
  std::vector<std::vector<Index>> tokens_;          // by word, and by the language of the document
  std::vector<Index> listed_tokens_;                // by the language of the document
};

}  // namespace

WordCensus::WordCensus(const RawCorpus& corpus) {
  WordTable stop_words;
  for (const auto& [language, list] : stop_lists()) {
    for (const std::string& word : list) stop_words.intern(word);
  }
  CommonestTerms most(3000);
  corpus.for_each_term([&](const Term& term) {
    const std::string_view word = term.shown();
    const Index length = count_characters(word);
    if (std::ranges::any_of(word, [](char byte) { return byte >= '0' && byte <= '9'; })) return;
    if (length < 2 && !is_word_character(word)) return;
    ++words;
    characters += length;
    tokens += term.tokens;
    token_characters += length * term.tokens;
    short_tokens += length <= short_word ? term.tokens : 0;
    ascii_tokens += length == std::ssize(word) ? term.tokens : 0;
    if (stop_words.find(word) >= 0) listed[std::string(word)] += term.tokens;
    most.offer(term);
  });
  commonest = most.terms();
}

double WordCensus::short_share_of(const std::unordered_set<std::string>& stop_words) const {
  Index known = 0;
  for (const auto& [word, count] : listed)
    known += count_characters(word) <= short_word && stop_words.contains(word) ? count : 0;
  return short_tokens == 0 ? 1 : static_cast<double>(known) / static_cast<double>(short_tokens);
}

Languages recognise_languages(const RawCorpus& corpus, const WordCensus& census) {
  std::vector<std::string> languages = candidate_languages(census);
  if (languages.size() > 1) return LanguageVote(std::move(languages)).run(corpus);
  return languages.empty() ? Languages() : Languages{languages, stop_lists().at(languages[0])};
}

}  // namespace infogeo
