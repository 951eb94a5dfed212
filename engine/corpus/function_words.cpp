// A function word tells nothing about its document. In long documents that shows as an even spread, and in
// short ones by its company: the words beside it are those of the whole corpus.

#include "engine/corpus/function_words.hpp"

#include <algorithm>
#include <cmath>

#include "engine/corpus/text/word_table.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

constexpr Index most_candidates = 300;
constexpr Index sampled_tokens = 1'000'000;
constexpr Index least_sampled_documents = 500;

double ratio_of(Index part, Index whole) { return static_cast<double>(part) / static_cast<double>(whole); }

/// How the commonest words meet in a sample of the documents. The first of them are the candidates.
class WordCompany {
 public:
  /// A document that is full of the words `of_others` is in another language, and is left out.
  WordCompany(const RawCorpus& corpus, const WordCensus& census, Index documents,
              const std::unordered_set<std::string>& of_others)
      : words_(std::ssize(census.commonest)),
        candidates_(std::min(words_, most_candidates)),
        meetings_(candidates_ * words_),
        all_meetings_(words_),
        word_documents_(words_),
        word_tokens_(words_),
        tokens_elsewhere_(words_) {
    WordTable ids;
    for (const Term& term : census.commonest) {
      ids.intern(term.word);
      is_of_others_.push_back(of_others.contains(term.word));
    }
    const auto stride = static_cast<std::uint64_t>(
        std::max<Index>(std::min(census.tokens / sampled_tokens, documents / least_sampled_documents), 1));
    std::uint64_t row = 0;
    const auto count_some = [&](const DocumentSet& some) {
      for (Index d = 0; d < some.size(); ++d) {
        // Scrambled, since the documents may take turns among themes.
        if ((++row * 0x9e3779b97f4a7c15U >> 32U) % stride == 0) count(some[d]);
      }
    };
    corpus.replay([&](std::string_view word) { return ids.find(word); }, {}, count_some, nullptr);
  }

  Index candidates() const { return candidates_; }
  bool is_mostly_elsewhere(Index word) const { return tokens_elsewhere_[word] > word_tokens_[word]; }
  Index documents_with(Index word) const { return word_documents_[word]; }

  /// The documents that have the word, over those that would if its tokens were dealt at random.
  double evenness(Index word) const {
    const double others = 1 - ratio_of(word_tokens_[word], tokens_);
    double expected = 0;
    for (const auto& [length, documents] : documents_of_length_)
      expected += static_cast<double>(documents) * (1 - std::pow(others, static_cast<double>(length)));
    return static_cast<double>(word_documents_[word]) / expected;
  }

  /// The chi-squared divergence of the word's company from all words', less what chance gives. It is K - 1
  /// for a word that belongs to one of K equal themes.
  double divergence(Index word) const {
    const auto counts = [&](Index other) { return other != word && word_documents_[other] >= 3; };
    const Index* own = &meetings_[word * words_];
    Index own_sum = 0;
    Index all_sum = 0;
    for (Index other = 0; other < words_; ++other) {
      own_sum += counts(other) ? own[other] : 0;
      all_sum += counts(other) ? all_meetings_[other] : 0;
    }
    if (own_sum == 0) return HUGE_VAL;
    const double chance = 1 - ratio_of(word_documents_[word], documents_);
    double sum = 0;
    for (Index other = 0; other < words_; ++other) {
      if (!counts(other) || all_meetings_[other] == 0) continue;
      const double expected = static_cast<double>(own_sum) * ratio_of(all_meetings_[other], all_sum);
      const auto seen = static_cast<double>(own[other]);
      sum += ((seen - expected) * (seen - expected) - chance * seen) / expected;
    }
    return sum / static_cast<double>(own_sum);
  }

 private:
  void count(const Document& document) {
    Index length = 0;
    Index foreign = 0;
    for (Index k = 0; k < document.size(); ++k) {
      length += document.counts[k];
      foreign += is_of_others_[document.words[k]] ? document.counts[k] : 0;
    }
    if (3 * foreign > length) {
      for (Index k = 0; k < document.size(); ++k) tokens_elsewhere_[document.words[k]] += document.counts[k];
      return;
    }
    for (Index k = 0; k < document.size(); ++k) {
      const Index word = document.words[k];
      ++word_documents_[word];
      word_tokens_[word] += document.counts[k];
      if (word >= candidates_) continue;
      for (const Index other : document.words) {
        meetings_[word * words_ + other] += other == word ? 0 : 1;
        all_meetings_[other] += other == word ? 0 : 1;
      }
    }
    ++documents_;
    ++documents_of_length_[length];
    tokens_ += length;
  }

  Index words_;
  Index candidates_;
  std::vector<Index> meetings_;  // [candidates, words]: the documents that have both
  std::vector<Index> all_meetings_;
  std::vector<Index> word_documents_;
  std::vector<Index> word_tokens_;
  std::vector<Index> tokens_elsewhere_;
  std::vector<bool> is_of_others_;
  std::map<Index, Index> documents_of_length_;
  Index documents_ = 0;
  Index tokens_ = 0;
};

struct TokenLengths {
  Index tokens = 0;
  Index characters = 0;

  void add(const Term& term) {
    tokens += term.tokens;
    characters += term.tokens * count_characters(term.shown());
  }
};

/// Beside a list, which has the plain cases, it takes more to say so.
bool tells_little(Index word, const WordCompany& company, const WordCensus& census, bool has_list) {
  const Index length = count_characters(census.commonest[word].shown());
  const bool is_short = length <= WordCensus::short_word;
  // Few documents give a rough divergence, which only the shortest words are trusted with.
  if (company.documents_with(word) < (is_short ? 6 : 10) || company.is_mostly_elsewhere(word)) return false;
  if (has_list) return company.evenness(word) >= 0.75 && company.divergence(word) <= (is_short ? 0.4 : 0.12);
  // The very shortest may belong to one of two languages or styles.
  const bool is_tiny =
      length == 1 || static_cast<double>(length) <= 0.45 * ratio_of(census.characters, census.words);
  if (is_tiny && word < 10 && census.words >= 1000) return true;
  return company.evenness(word) >= 0.6 && company.divergence(word) <= (is_tiny ? 1.5 : 0.4);
}

}  // namespace

std::vector<Term> derive_function_words(const RawCorpus& corpus, const WordCensus& census, Index documents,
                                        Derivation derivation, const std::unordered_set<std::string>& known) {
  // Only a text with a real vocabulary can show that a list is wanting.
  if (derivation == Derivation::beyond_list && census.words < 3000) return {};
  // Such a text is surely not English that has lost its stop words.
  if (derivation == Derivation::if_prose && census.words >= 1000 &&
      3 * census.ascii_tokens < 2 * census.tokens)
    derivation = Derivation::all;
  if (derivation == Derivation::if_prose && 8 * census.short_tokens < census.tokens) return {};
  if (census.tokens == 0) return {};

  const bool has_list = derivation == Derivation::beyond_list;
  const WordCompany company(corpus, census, documents,
                            derivation == Derivation::if_prose ? known : std::unordered_set<std::string>());
  std::vector<Term> plain;
  for (Index word = 0; word < std::min(company.candidates(), has_list ? 60 : most_candidates); ++word) {
    const Term& term = census.commonest[word];
    if (!known.contains(term.word) && tells_little(word, company, census, has_list)) plain.push_back(term);
  }

  // In prose, the commonest of them make up much of the text, and are far shorter than the rest of it.
  TokenLengths commonest;
  Index short_words = 0;
  for (const Term& term : std::span(plain).first(std::min<std::size_t>(plain.size(), 40))) {
    commonest.add(term);
    short_words += count_characters(term.shown()) <= WordCensus::short_word ? 1 : 0;
  }
  TokenLengths functional = commonest;
  for (const Term& term : census.commonest) {
    if (known.contains(term.word)) functional.add(term);
  }
  if (commonest.tokens == 0 || functional.tokens == census.tokens) return {};
  const double usual_length =
      ratio_of(census.token_characters - functional.characters, census.tokens - functional.tokens);
  const double share = ratio_of(commonest.tokens, census.tokens);
  const bool is_prose =
      share >= (short_words >= 12 ? 0.05 : 0.1) &&
      ratio_of(commonest.characters, commonest.tokens) <= (share >= 0.2 ? 0.72 : 0.6) * usual_length;
  if (derivation == Derivation::if_prose && !is_prose) return {};

  const double longest = has_list ? 0.6 * ratio_of(census.characters, census.words) : usual_length;
  std::erase_if(plain, [&](const Term& term) {
    return static_cast<double>(count_characters(term.shown())) >= longest;
  });
  return plain;
}

}  // namespace infogeo
