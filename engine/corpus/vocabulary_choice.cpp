#include "engine/corpus/vocabulary_choice.hpp"

#include <algorithm>
#include <cmath>

#include "engine/corpus/commonest_terms.hpp"
#include "engine/corpus/text/word_table.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {

void PruningOptions::use_text_defaults(Index documents) {
  keeps_word_characters = !min_length;
  if (!min_length) min_length = 2;
  if (!min_documents) min_documents = std::clamp<Index>(1 + documents / 200, 1, 5);
  if (!max_share) max_share = documents < 200 ? 1.0 : 0.5;
}

bool Pruner::is_too_common(const Term& term) const {
  return static_cast<double>(term.documents) / static_cast<double>(documents_) >
         options_.max_share.value_or(1);
}

bool Pruner::admits_word(const Term& term) const {
  return (count_characters(term.word) >= options_.min_length.value_or(0) ||
          (options_.keeps_word_characters && is_word_character(term.word))) &&
         (stop_words_.empty() || !stop_words_.contains(normalise(term.word)));
}

bool Pruner::admits(const Term& term) const {
  return term.documents >= options_.min_documents.value_or(0) && !is_too_common(term) && admits_word(term);
}

void Pruner::offer(const Term& term) {
  ++offered_;
  if (!admits(term)) return;
  kept_.push_back(term);
  if (std::ssize(kept_) > 2 * options_.max_terms.value_or(max_terms)) keep_most_frequent();
}

void Pruner::keep_most_frequent() {
  const Index most = std::min(std::ssize(kept_), options_.max_terms.value_or(max_terms));
  std::ranges::nth_element(kept_, kept_.begin() + most, is_more_frequent);
  kept_.resize(most);
}

std::vector<Term> Pruner::finish(bool by_frequency, const std::string& source) {
  if (offered_ == 0) throw input_error("{} has no words", source);
  if (kept_.empty())
    throw input_error("pruning leaves none of the {} distinct words of {}\nTry {} 1 {} 1 {} 1 {} none.",
                      offered_, source, key("min-documents"), key("max-share"), key("min-length"),
                      key("stop-words"));
  keep_most_frequent();
  by_frequency ? std::ranges::sort(kept_, is_more_frequent) : std::ranges::sort(kept_, {}, &Term::id);
  return std::move(kept_);
}

bool common_words_are_a_theme(const RawCorpus& corpus, const PruningOptions& options,
                              const std::unordered_set<std::string>& stop_words, Index documents) {
  PruningOptions any_share = options;
  any_share.max_share = 1;
  const Pruner strict(options, stop_words, documents);
  const Pruner lenient(any_share, stop_words, documents);
  WordTable words;
  std::vector<std::int32_t> is_common;
  std::array<double, 2> tokens{};  // of the other words, and of the common ones
  corpus.for_each_term([&](const Term& term) {
    if (!lenient.admits(term)) return;
    words.intern(term.word);
    is_common.push_back(strict.admits(term) ? 0 : 1);
    tokens[is_common.back()] += static_cast<double>(term.tokens);
  });
  const double share = tokens[1] / (tokens[0] + tokens[1]);
  if (!(share > 0.1)) return false;

  double filled = 0;     // documents that are mostly common words
  double untouched = 0;  // those that have none, beyond what chance gives
  const auto kind_of = [&](std::string_view word) {
    const std::int32_t place = words.find(word);
    return place < 0 ? -1 : is_common[place];
  };
  const auto count = [&](const DocumentSet& some) {
    for (Index d = 0; d < some.size(); ++d) {
      std::array<double, 2> own{};
      for (Index k = 0; k < some[d].size(); ++k) own[some[d].words[k]] += some[d].counts[k];
      filled += own[1] > 2 * own[0] ? 1 : 0;
      untouched += (own[1] == 0 ? 1 : 0) - std::pow(1 - share, own[0] + own[1]);
    }
  };
  corpus.replay(kind_of, {}, count, nullptr);
  return 10 * std::max(filled, untouched) > static_cast<double>(documents);
}

VocabularyChoice listed_vocabulary(std::vector<std::string> words, bool is_text) {
  WordTable spellings;
  std::vector<std::int32_t> ids;
  const auto add = [&](std::string_view spelling, std::int32_t id) {
    if (spellings.intern(spelling) == std::ssize(ids)) ids.push_back(id);
  };
  for (std::int32_t id = 0; id < std::ssize(words); ++id) add(words[id], id);
  for (std::int32_t id = 0; is_text && id < std::ssize(words); ++id) add(normalise(words[id]), id);
  std::vector<std::string> phrases;
  for (Index k = 0; k < spellings.size(); ++k) {
    if (spellings[k].find('_') != std::string_view::npos) phrases.emplace_back(spellings[k]);
  }
  return {std::move(words), std::move(phrases),
          [spellings = std::move(spellings), ids = std::move(ids)](std::string_view word) {
            const std::int32_t place = spellings.find(word);
            return place < 0 ? -1 : ids[place];
          }};
}

}  // namespace infogeo
