#include "engine/topics/detail/split_merge.hpp"

#include <array>
#include <numeric>

#include "engine/topics/detail/topic_column.hpp"
#include "engine/topics/inference.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/cpu_device.hpp"

namespace infogeo::topics {
namespace {

/// One topic's tokens.
struct TopicTokens {
  struct Entry {
    std::int32_t document;
    std::int32_t word;
    float count;

    auto place() const { return std::pair(document, word); }
  };

  std::vector<Entry> entries;  // in the sample's order
  TopicColumn documents;
  TopicColumn words;
  double alpha = 0;

  void add(const Entry& entry) {
    if (entries.empty() || entries.back().place() != entry.place())
      entries.push_back({entry.document, entry.word, 0});
    entries.back().count += entry.count;
    documents.add(entry.document, entry.count);
  }
};

/// A thread's counts of every word in two topics. They are 0 between uses.
using WordPairs = std::vector<std::array<float, 2>>;

void list_words(TopicTokens& topic, WordPairs& scratch) {
  std::vector<std::int32_t> words;
  for (const auto [document, word, count] : topic.entries) {
    if (std::exchange(scratch[word][0], scratch[word][0] + count) == 0) words.push_back(word);
  }
  std::ranges::sort(words);
  for (const std::int32_t word : words) topic.words.add(word, std::exchange(scratch[word][0], 0));
}

/// How many nats better two topics predict their tokens than their union does. It is scored as held-out words
/// are: a word is left out of its document's proportions, and the document out of the topics.
double distinction(const TopicTokens& a, const TopicTokens& b, double eta, WordPairs& counts) {
  for (const TopicTokens::Entry& entry : a.entries) counts[entry.word][0] += entry.count;
  for (const TopicTokens::Entry& entry : b.entries) counts[entry.word][1] += entry.count;
  const double prior = eta * static_cast<double>(counts.size());
  const TopicTokens::Entry* next_a = a.entries.data();
  const TopicTokens::Entry* next_b = b.entries.data();
  double nats = 0;
  for_each_row(a.documents, b.documents, [&](double in_a, double in_b) {
    const double rest_a = a.documents.total - in_a;
    const double rest_b = b.documents.total - in_b;
    const double scale_a = (rest_a + rest_b + prior) / (rest_a + prior);
    const double scale_b = (rest_a + rest_b + prior) / (rest_b + prior);
    for (double left_a = in_a, left_b = in_b; left_a + left_b > 0;) {
      const std::int32_t word =
          std::min(left_a > 0 ? next_a->word : INT32_MAX, left_b > 0 ? next_b->word : INT32_MAX);
      const double x = left_a > 0 && next_a->word == word ? next_a++->count : 0;
      const double y = left_b > 0 && next_b->word == word ? next_b++->count : 0;
      left_a -= x;
      left_b -= y;
      const double theta_a = in_a - x + a.alpha;
      const double theta_b = in_b - y + b.alpha;
      const double of_a = counts[word][0] - x;
      const double of_b = counts[word][1] - y;
      const double apart = theta_a * (of_a + eta) * scale_a + theta_b * (of_b + eta) * scale_b;
      nats += (x + y) * std::log(static_cast<float>(apart / ((theta_a + theta_b) * (of_a + of_b + eta))));
    }
  });
  for (const TopicTokens* topic : {&a, &b}) {
    for (const TopicTokens::Entry& entry : topic->entries) counts[entry.word] = {};
  }
  return nats;
}

/// No distinction is much above the nats that it takes to say which of the two each token is from. The halves
/// of a planted topic reach about 0.07 of that, and distinct topics of real text 0.2 or more.
double nats_by_chance(const TopicTokens& first, const TopicTokens& second) {
  const double a = first.documents.total;
  const double b = second.documents.total;
  return a > 0 && b > 0 ? 0.15 * (a * std::log1p(b / a) + b * std::log1p(a / b)) : 0;
}

double cosine(const TopicColumn& a, const TopicColumn& b) {
  std::array<double, 3> sums{};
  for_each_row(a, b, [&](double x, double y) { sums = {sums[0] + x * y, sums[1] + x * x, sums[2] + y * y}; });
  return sums[0] > 0 ? sums[0] / std::sqrt(sums[1] * sums[2]) : 0;
}

/// For each topic, the other with the largest Bhattacharyya coefficient in these columns; or -1.
std::vector<Index> most_alike(const std::vector<TopicTokens>& topics, TopicColumn TopicTokens::* column,
                              Index rows, int threads) {
  struct Root {
    std::int32_t topic;
    float value;
  };
  // Single tokens are most of the cells, and say little.
  const auto for_each_root = [&](Index k, const auto& take) {
    for (const auto [row, count] : (topics[k].*column).cells) {
      if (count > 1) take(row, static_cast<float>(std::sqrt(count / (topics[k].*column).total)));
    }
  };
  std::vector<std::vector<Root>> by_row(rows);
  for (std::int32_t k = 0; k < std::ssize(topics); ++k)
    for_each_root(k, [&](Index row, float root) { by_row[row].push_back({k, root}); });
  std::vector<Index> partners(topics.size());
  std::vector scratch(threads, std::vector<float>(topics.size()));
  parallel_for(threads, std::ssize(topics), 1, [&](Index k, Index /*next*/, int thread) {
    std::vector<float>& overlaps = scratch[thread];
    std::size_t terms = 0;
    for_each_root(k, [&](Index row, float root) {
      for (const Root other : by_row[row]) overlaps[other.topic] += root * other.value;
      terms += by_row[row].size();
    });
    Root best{k == 0 ? 1 : 0, 0};
    const auto take = [&](std::int32_t other) {
      const float overlap = std::exchange(overlaps[other], 0);
      if (other != k && std::pair(overlap, -other) > std::pair(best.value, -best.topic))
        best = {other, overlap};
    };
    if (terms < topics.size()) {  // of very many topics, most share no row
      for_each_root(k, [&](Index row, float /*root*/) {
        for (const Root other : by_row[row]) take(other.topic);
      });
    } else {
      for (std::int32_t other = 0; other < std::ssize(topics); ++other) take(other);
    }
    partners[k] = topics.size() > 1 ? best.topic : -1;
  });
  return partners;
}

/// Deals a topic's documents into two kinds at random, and then moves each to the kind that predicts it
/// better.
class TwoKinds {
 public:
  TwoKinds(const TopicTokens& topic, Random random, WordPairs& scratch) : topic_(topic), counts_(scratch) {
    // The prior is of the topic's own shape, so that a word which one kind lacks does not decide alone.
    const auto prior = static_cast<double>(topic.words.cells.size());
    for (const auto [word, count] : topic.words.cells)
      counts_[word].fill(static_cast<float>(prior * count / topic.words.total));
    tokens_.fill(prior);
    for_each_document(
        [&](Index /*d*/, Entries entries) { count(entries, kinds_.emplace_back(random.bits() & 1U), 1); });
    for (int pass = 0; pass < 5; ++pass) {
      for_each_document([&](Index d, Entries entries) {
        count(entries, kinds_[d], -1);
        kinds_[d] = favours_second(entries) ? 1 : 0;
        count(entries, kinds_[d], 1);
      });
    }
  }

  /// The last call, which clears the scratch.
  TopicSplit split(Index k, double eta) {
    TopicSplit found{.topic = k,
                     .nats = -HUGE_VAL,
                     .tokens = topic_.words.total,
                     .share = documents_[1] / (documents_[0] + documents_[1])};
    for (const auto [word, count] : topic_.words.cells) {
      const auto [first, second] = std::exchange(counts_[word], {});
      found.words.push_back(word);
      found.log_odds.push_back(std::log(second / first * static_cast<float>(tokens_[0] / tokens_[1])));
    }
    if (std::min(documents_[0], documents_[1]) < 3) return found;
    std::array<TopicTokens, 2> kinds{
        {{.alpha = topic_.alpha * (1 - found.share)}, {.alpha = topic_.alpha * found.share}}};
    for_each_document([&](Index d, Entries entries) {
      for (const TopicTokens::Entry& entry : entries) kinds[kinds_[d]].add(entry);
    });
    found.nats = distinction(kinds[0], kinds[1], eta, counts_);
    found.is_clear = found.nats > nats_by_chance(kinds[0], kinds[1]);
    return found;
  }

 private:
  using Entries = std::span<const TopicTokens::Entry>;

  template <class Work>
  void for_each_document(const Work& work) const {
    auto first = topic_.entries.begin();
    for (Index d = 0; first != topic_.entries.end(); ++d) {
      const auto last = std::find_if(first, topic_.entries.end(),
                                     [&](const auto& entry) { return entry.document != first->document; });
      work(d, Entries(std::exchange(first, last), last));
    }
  }

  // A word counts once in a document, however often it is repeated there.
  void count(Entries entries, int kind, float sign) {
    for (const TopicTokens::Entry& entry : entries) counts_[entry.word][kind] += sign;
    tokens_[kind] += sign * static_cast<double>(entries.size());
    documents_[kind] += sign;
  }

  bool favours_second(Entries entries) const {
    const double per_token = tokens_[0] / tokens_[1];
    double odds = (documents_[1] + 1) / (documents_[0] + 1);
    double logs = 0;
    for (const TopicTokens::Entry& entry : entries) {
      odds *= per_token * (counts_[entry.word][1] / counts_[entry.word][0]);
      if (odds > 1e200 || odds < 1e-200) logs += std::log(std::exchange(odds, 1));
    }
    return logs == 0 ? odds > 1 : logs + std::log(odds) > 0;
  }

  const TopicTokens& topic_;
  WordPairs& counts_;
  std::array<double, 2> tokens_{};
  std::array<double, 2> documents_{};
  std::vector<std::uint8_t> kinds_;
};

/// Noise leaves the larger topic as it is, so that may take more.
bool can_merge(const TopicPair& pair, const std::vector<bool>& is_taken, const TopicMoves& moves) {
  if (is_taken[pair.smaller]) return false;
  const auto splits_it = [&](const TopicSplit& split) { return split.topic == pair.larger; };
  return !is_taken[pair.larger] || (pair.is_noise && moves.new_number[pair.larger] == pair.larger &&
                                    std::ranges::none_of(moves.splits, splits_it));
}

/// No moves yet.
TopicMoves as_they_are(Index topics) {
  TopicMoves moves{.new_number = std::vector<std::int32_t>(topics), .topics = topics};
  std::iota(moves.new_number.begin(), moves.new_number.end(), 0);
  return moves;
}

/// Each document twice: with every second of its words, and with the others.
DocumentSet both_halves(const Tokens& tokens) {
  DocumentSet halves;
  for (Index d = 0; d < tokens.documents(); ++d) {
    for (const int half : {0, 1}) {
      int turn = 0;
      for (Index i = tokens.offsets[d]; i < tokens.offsets[d + 1]; ++i) {
        const bool is_new = i == tokens.offsets[d] || tokens.words[i] != tokens.words[i - 1];
        turn ^= is_new ? 1 : 0;
        if (turn != half) continue;
        if (is_new) halves.add_entry(tokens.words[i], 0);
        ++halves.counts.back();
      }
      halves.end_document();
    }
  }
  return halves;
}

}  // namespace

MoveCandidates propose_moves(const Tokens& sample, Index terms, std::span<const double> alpha, double eta,
                             const Random& random, int threads) {
  std::vector<TopicTokens> topics(alpha.size());
  for (std::int32_t d = 0; d < sample.documents(); ++d) {
    for (Index i = sample.offsets[d]; i < sample.offsets[d + 1]; ++i)
      topics[sample.topics[i]].add({d, sample.words[i], 1});
  }
  std::vector<WordPairs> scratch(threads, WordPairs(terms));
  parallel_for(threads, std::ssize(topics), 1, [&](Index k, Index /*next*/, int thread) {
    topics[k].alpha = alpha[k];
    list_words(topics[k], scratch[thread]);
  });

  MoveCandidates found{.splits = std::vector<TopicSplit>(topics.size())};
  // Stray words gather in topics that documents only touch in passing.
  double uses = 0;
  for (const TopicTokens& topic : topics) uses += static_cast<double>(topic.documents.cells.size());
  const double least_per_use = 1 + (static_cast<double>(sample.words.size()) / uses - 1) * 0.3;
  const auto is_noise = [&](const TopicTokens& topic) {
    return topic.documents.total < least_per_use * static_cast<double>(topic.documents.cells.size()) ||
           topic.entries.empty();
  };
  // Twins have their words in common, and the halves of one topic their documents.
  for (const auto& partners : {most_alike(topics, &TopicTokens::words, terms, threads),
                               most_alike(topics, &TopicTokens::documents, sample.documents(), threads)}) {
    for (Index k = 0; k < std::ssize(topics); ++k) {
      if (partners[k] >= 0) found.merges.push_back({k, partners[k]});
    }
  }
  parallel_for(threads, std::ssize(found.merges), 1, [&](Index m, Index /*next*/, int thread) {
    TopicPair& pair = found.merges[m];
    if (topics[pair.smaller].words.total > topics[pair.larger].words.total)
      std::swap(pair.smaller, pair.larger);
    const TopicTokens& smaller = topics[pair.smaller];
    const TopicTokens& larger = topics[pair.larger];
    pair.nats = distinction(smaller, larger, eta, scratch[thread]);
    if (cosine(smaller.words, larger.words) > 0.9) pair.nats = std::min(pair.nats, 0.0);
    pair.are_twins = pair.nats < nats_by_chance(smaller, larger);
    pair.is_noise = is_noise(smaller);
  });
  parallel_for(threads, std::ssize(topics), 1, [&](Index k, Index /*next*/, int thread) {
    found.splits[k] = TwoKinds(topics[k], random.of_item(k), scratch[thread]).split(k, eta);
  });
  std::ranges::stable_sort(found.merges, {}, &TopicPair::nats);
  std::ranges::stable_sort(found.splits, std::greater(), &TopicSplit::nats);
  return found;
}

TopicMoves TopicMoves::keeping_count(MoveCandidates candidates, Index topics) {
  TopicMoves moves = as_they_are(topics);
  std::vector<bool> is_taken(topics);
  for (const TopicPair& pair : candidates.merges) {
    if (!can_merge(pair, is_taken, moves)) continue;
    const auto split = std::ranges::find_if(candidates.splits, [&](const TopicSplit& one) {
      return !is_taken[one.topic] && one.topic != pair.smaller && one.topic != pair.larger;
    });
    if (split == candidates.splits.end() || split->nats <= std::max(pair.nats, 0.0)) break;
    is_taken[pair.smaller] = is_taken[pair.larger] = is_taken[split->topic] = true;
    moves.new_number[pair.smaller] = static_cast<std::int32_t>(pair.larger);
    moves.born.push_back(static_cast<std::int32_t>(pair.smaller));
    moves.splits.push_back(std::move(*split));
  }
  return moves;
}

TopicMoves TopicMoves::freeing_count(MoveCandidates candidates, Index topics, Index most,
                                     double tokens_for_trial) {
  TopicMoves moves = as_they_are(topics);
  std::vector<bool> is_taken(topics);
  std::vector<std::int32_t> freed;
  for (const TopicPair& pair : candidates.merges) {
    const bool is_distinct = !pair.is_noise && !pair.are_twins && pair.held_out_nats >= 0;
    if (is_distinct || !can_merge(pair, is_taken, moves)) continue;
    is_taken[pair.smaller] = is_taken[pair.larger] = true;
    moves.new_number[pair.smaller] = static_cast<std::int32_t>(pair.larger);
    freed.push_back(static_cast<std::int32_t>(pair.smaller));
  }
  std::ranges::sort(freed, std::greater());
  for (TopicSplit& split : candidates.splits) {
    const bool is_wanted = split.is_clear || (split.tokens > tokens_for_trial && std::isfinite(split.nats));
    if (!is_wanted || is_taken[split.topic] || (freed.empty() && moves.topics == most)) continue;
    if (freed.empty()) freed.push_back(static_cast<std::int32_t>(moves.topics++));
    moves.born.push_back(freed.back());
    freed.pop_back();
    moves.splits.push_back(std::move(split));
  }
  // The last topics fill the gaps.
  for (const std::int32_t gap : freed)
    std::ranges::replace(moves.new_number, static_cast<std::int32_t>(--moves.topics), gap);
  return moves;
}

void TopicMoves::share(const Ranks& ranks) {
  new_number = ranks.join(new_number);
  born = ranks.join(born);
  topics = ranks.sum(topics);
  splits.resize(born.size());
  for (TopicSplit& split : splits) {
    split.topic = ranks.sum(split.topic);
    ranks.broadcast(std::as_writable_bytes(std::span(&split.share, 1)));
    split.words = ranks.join(split.words);
    split.log_odds = ranks.join(split.log_odds);
  }
}

void TopicMoves::apply(Tokens& tokens, TopicSampler& sampler, Device& device) const {
  std::vector<TopicFate> fates;
  std::vector<SplitRule> rules;
  std::vector<WordOdds> words;
  fates.reserve(new_number.size());
  for (const std::int32_t number : new_number) fates.push_back({number});
  for (const TopicSplit& split : splits) {
    fates[split.topic].split = static_cast<std::int32_t>(rules.size());
    rules.push_back({std::ssize(words), std::ssize(words) + std::ssize(split.words),
                     fixed_log_odds(std::log(split.share / (1 - split.share))), born[rules.size()]});
    for (std::size_t i = 0; i < split.words.size(); ++i)
      words.push_back({split.words[i], fixed_log_odds(split.log_odds[i])});
  }
  sampler.move_tokens(tokens,
                      {Buffer<TopicFate>(device, fates).view(), Buffer<SplitRule>(device, rules).view(),
                       Buffer<WordOdds>(device, words).view()});
}

void rescore_on(const Tokens& held_out, std::vector<TopicPair>& merges, const Tokens& sample, Index terms,
                std::span<const double> alpha, std::span<const float> eta, const std::string& simd_level,
                int threads) {
  const Index topics = std::ssize(alpha);
  const DocumentSet halves = both_halves(held_out);
  std::vector<std::int32_t> row_of_word(terms, -1);
  std::vector<float> etas;
  for (const std::int32_t word : halves.words) {
    if (row_of_word[word] >= 0) continue;
    row_of_word[word] = static_cast<std::int32_t>(etas.size());
    etas.push_back(eta[word]);
  }
  const std::unique_ptr<Device> host = cpu::open_device(threads, simd_level);
  const Buffer<float> memory(*host, std::vector<float>(etas.size() * float_row_length(topics)));
  const View<float, 2> weights = memory.matrix(float_row_length(topics));
  const double prior = std::accumulate(eta.begin(), eta.end(), 0.0);
  std::vector<double> totals(topics, prior);
  for (std::size_t i = 0; i < sample.words.size(); ++i) {
    ++totals[sample.topics[i]];
    if (const Index row = row_of_word[sample.words[i]]; row >= 0) ++weights[row][sample.topics[i]];
  }
  for (Index row = 0; row < std::ssize(etas); ++row) {
    for (Index k = 0; k < topics; ++k)
      weights[row][k] = static_cast<float>((weights[row][k] + etas[row]) / totals[k]);
  }

  const std::vector<float> priors(alpha.begin(), alpha.end());
  std::vector<float> fitted(halves.size() * topics);
  const View<float, 2> gamma{fitted.data(), {halves.size(), topics}};
  const Index entries = std::ssize(halves.words);
  host->topics().infer_collapsed({{halves.offsets.data(), {halves.size() + 1}},
                                  {halves.words.data(), {entries}},
                                  {halves.counts.data(), {entries}},
                                  halves.offsets.data()},
                                 {weights, {}, {row_of_word.data(), {terms}}}, {priors.data(), {topics}},
                                 collapsed_sweeps, gamma);
  std::vector<double> predicted(entries);  // by the other half
  parallel_for(threads, halves.size(), 16, [&](Index first, Index last, int /*thread*/) {
    for (Index d = first; d < last; ++d) {
      for (Index i = halves.offsets[d]; i < halves.offsets[d + 1]; ++i)
        predicted[i] = std::inner_product(gamma[d ^ 1], gamma[d ^ 1] + topics,
                                          weights[row_of_word[halves.words[i]]], 0.0);
    }
  });

  parallel_for(threads, std::ssize(merges), 1, [&](Index m, Index /*next*/, int /*thread*/) {
    const Index a = merges[m].smaller;
    const Index b = merges[m].larger;
    double nats = 0;
    for (Index d = 0; d < halves.size(); ++d) {
      const float* theta = gamma[d ^ 1];
      if (theta[a] + theta[b] < priors[a] + priors[b] + 0.1F) continue;  // then the union predicts alike
      for (Index i = halves.offsets[d]; i < halves.offsets[d + 1]; ++i) {
        const Index row = row_of_word[halves.words[i]];
        const double in_a = weights[row][a];
        const double in_b = weights[row][b];
        const double in_union =
            (in_a * totals[a] + in_b * totals[b] - etas[row]) / (totals[a] + totals[b] - prior);
        const double rest = std::max(predicted[i] - theta[a] * in_a - theta[b] * in_b, 0.0);
        nats += halves.counts[i] * std::log(predicted[i] / (rest + (theta[a] + theta[b]) * in_union));
      }
    }
    merges[m].held_out_nats = nats;
  });
  // Twins first, since a topic is in one merge at most.
  std::ranges::stable_sort(
      merges, {}, [](const TopicPair& pair) { return std::pair(!pair.are_twins, pair.held_out_nats); });
}

}  // namespace infogeo::topics
