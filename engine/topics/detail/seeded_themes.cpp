#include "engine/topics/detail/seeded_themes.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "engine/topics/detail/corpus_sample.hpp"

namespace infogeo::topics {
namespace {

/// Each token of a seed claims so many tokens of its document that its topic could be of average size. A rare
/// seed thus claims whole documents, and a common one a share that goes by how often they use it.
class SeedClaims {
 public:
  /// `of_word` counts the corpus's tokens.
  SeedClaims(const Seeds& seeds, const std::vector<std::int64_t>& of_word, Index topics)
      : seeds_(seeds),
        seed_tokens_(topics),
        average_(static_cast<double>(std::reduce(of_word.begin(), of_word.end())) /
                 static_cast<double>(topics)) {
    for (const Seed& seed : seeds.all()) seed_tokens_[seed.topic] += static_cast<double>(of_word[seed.word]);
  }

  bool has_any(Index topic) const { return seed_tokens_[topic] > 0; }

  void add(std::int32_t word, double count) {
    length_ += count;
    for (const Seed& seed : std::ranges::equal_range(seeds_.all(), word, {}, &Seed::word)) {
      if (count > 0) claims_[seed.topic] += count * average_ / seed_tokens_[seed.topic];
    }
  }
  /// The seeded topics' shares of the tokens that were added since the last call.
  std::map<std::int32_t, double> end_document() {
    double claimed = 0;
    for (const auto& [topic, claim] : claims_) claimed += claim;
    for (auto& [topic, claim] : claims_) claim /= std::max(claimed, length_);
    length_ = 0;
    return std::exchange(claims_, {});
  }

 private:
  const Seeds& seeds_;
  std::vector<double> seed_tokens_;
  double average_;
  std::map<std::int32_t, double> claims_;
  double length_ = 0;
};

/// By how many tokens the words of each seeded topic's claims exceed ten times their usual share, or half of
/// their own. With commoner words too, those topics would start ahead in every document, and grow broad.
std::map<Seed, float> marks_of_themes(const Seeds& seeds, const Corpus& corpus, Index topics, double tokens) {
  constexpr double least_lift = 10;
  const CorpusSample sample = CorpusSample::holding(corpus, Index{1} << 21);
  const DocumentSet set = sample.read(0, sample.documents());
  std::vector<std::int64_t> of_word(corpus.terms());
  for (std::size_t i = 0; i < set.words.size(); ++i) of_word[set.words[i]] += set.counts[i];
  const auto all = static_cast<double>(std::reduce(of_word.begin(), of_word.end()));

  SeedClaims claims(seeds, of_word, topics);
  std::vector<std::unordered_map<std::int32_t, double>> counts(topics);
  std::vector<double> totals(topics);
  for (Index d = 0; d < set.size(); ++d) {
    const Document document = set[d];
    for (Index i = 0; i < document.size(); ++i) claims.add(document.words[i], document.counts[i]);
    for (const auto& [topic, share] : claims.end_document()) {
      for (Index i = 0; i < document.size(); ++i) {
        counts[topic][document.words[i]] += share * document.counts[i];
        totals[topic] += share * document.counts[i];
      }
    }
  }
  std::map<Seed, float> marks;
  for (std::int32_t k = 0; k < topics; ++k) {
    const double by_chance = std::min(least_lift * totals[k] / all, 0.5);
    for (const auto& [word, count] : counts[k]) {
      const double excess = count - by_chance * static_cast<double>(of_word[word]);
      if (excess > 0) marks[{word, k}] = static_cast<float>(excess * tokens / all);
    }
  }
  return marks;
}

/// The log odds of a split's second kind, for each seed that its topic has tokens of.
std::vector<float> leanings_of_seeds(const TopicSplit& split, const Seeds& seeds) {
  std::vector<float> log_odds;
  for (const Seed& seed : seeds.all()) {
    if (seed.topic != split.topic) continue;
    const auto found = std::ranges::lower_bound(split.words, seed.word);
    if (found != split.words.end() && *found == seed.word)
      log_odds.push_back(split.log_odds[found - split.words.begin()]);
  }
  return log_odds;
}

}  // namespace

void start_at_seeds(Tokens& tokens, const Seeds& seeds, Index terms, Index topics, const Random& random,
                    const Ranks& ranks) {
  std::vector<std::int64_t> of_word(terms);
  for (const std::int32_t word : tokens.words) ++of_word[word];
  ranks.sum(of_word);
  SeedClaims claims(seeds, of_word, topics);
  std::vector<std::uint16_t> others;
  for (Index k = 0; k < topics; ++k) {
    if (!claims.has_any(k)) others.push_back(static_cast<std::uint16_t>(k));
  }
  for (Index d = 0; d < tokens.documents(); ++d) {
    const Range own{tokens.offsets[d], tokens.offsets[d + 1]};
    for (Index i = own.first; i < own.last; ++i) claims.add(tokens.words[i], 1);
    const std::map<std::int32_t, double> shares = claims.end_document();
    Random draws = random.of_item(tokens.first_document + d);
    for (Index i = own.first; i < own.last; ++i) {
      if (!others.empty()) tokens.topics[i] = others[draws.bits() % others.size()];
      double lot = 0x1p-32 * draws.bits();
      for (auto share = shares.begin(); share != shares.end() && lot >= 0; ++share) {
        lot -= share->second;
        if (lot < 0) tokens.topics[i] = static_cast<std::uint16_t>(share->first);
      }
    }
  }
}

void start_at_seeds(TopicTable& table, const Seeds& seeds, const Corpus& corpus, double tokens,
                    const Ranks& ranks) {
  const Index topics = table.topics();
  std::map<Seed, float> marks;
  ranks.on_each([&] { marks = marks_of_themes(seeds, corpus, topics, tokens); });
  auto mark = marks.begin();
  table.load([&](Range words, std::vector<float>& rows) {
    const std::vector<float> mass = table.mass_of(words, ranks);
    for (Index v = 0; v < words.size(); ++v)
      std::copy_n(&mass[v * float_row_length(topics)], topics, &rows[v * topics]);
    for (; mark != marks.end() && mark->first.word < words.last; ++mark)
      rows[(mark->first.word - words.first) * topics + mark->first.topic] += mark->second;
  });
}

void spare_seeds(MoveCandidates& candidates, const Seeds& seeds, Index topics) {
  if (seeds.empty()) return;
  const std::vector<Index> sizes = seeds.sizes(topics);
  // A seeded topic may take in its twin, and nothing else.
  std::erase_if(candidates.merges, [&](const TopicPair& pair) {
    const bool is_smaller = sizes[pair.smaller] > 0;
    const bool is_larger = sizes[pair.larger] > 0;
    return (is_smaller && is_larger) || ((is_smaller || is_larger) && !pair.are_twins);
  });
  for (TopicPair& pair : candidates.merges) {
    if (sizes[pair.smaller] == 0) continue;
    std::swap(pair.smaller, pair.larger);
    pair.is_noise = false;
  }
  // It may shed a kind of documents that all its seeds speak against.
  constexpr float clearly = 0.5;
  for (TopicSplit& split : candidates.splits) {
    if (sizes[split.topic] == 0) continue;
    const std::vector<float> leanings = leanings_of_seeds(split, seeds);
    if (!leanings.empty() && std::ranges::min(leanings) > clearly) {
      split.share = 1 - split.share;
      for (float& log_odds : split.log_odds) log_odds = -log_odds;
    } else if (leanings.empty() || std::ranges::max(leanings) > -clearly) {
      split.nats = -HUGE_VAL;
    }
  }
  std::erase_if(candidates.splits, [](const TopicSplit& split) { return split.nats == -HUGE_VAL; });
}

}  // namespace infogeo::topics
