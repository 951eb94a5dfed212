#pragma once

// Collapsed Gibbs sampling of the topics of a corpus's tokens (Griffiths and Steyvers, 2004).

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/token_moves.hpp"
#include "kernels/topics.hpp"

namespace infogeo {

/// A sweep has this many parts, during each of which the words' counts are frozen. Document d of the corpus
/// is in part d % sweep_parts.
constexpr int sweep_parts = 4;

/// A document's counts are floats, which are exact up to here.
constexpr Index longest_sampled_document = Index{1} << 24;

/// A token's own count is taken from a float that holds the prior too, so a smaller prior would be lost.
constexpr float least_sampled_eta = 1e-4F;

/// In [0, 1), by two rounds of Wellons's 32-bit mixer, which vector units can multiply. `token` is its number
/// in the corpus, so the draw does not depend on who makes it. The word tells apart those beyond 2^32.
constexpr float token_uniform(std::uint64_t key, std::uint32_t token, std::int32_t word) {
  const auto mix = [](std::uint32_t x) {
    x = (x ^ (x >> 16U)) * 0x21F0AAADU;
    x = (x ^ (x >> 15U)) * 0x735A2D97U;
    return x ^ (x >> 15U);
  };
  const std::uint32_t inner = mix(token + static_cast<std::uint32_t>(key));
  const std::uint32_t outer =
      mix((inner ^ static_cast<std::uint32_t>(key >> 32U)) + static_cast<std::uint32_t>(word));
  return static_cast<float>(static_cast<std::int32_t>(outer >> 8U)) * 0x1p-24F;
}

/// The topic that a token starts with.
constexpr std::uint16_t first_topic(std::uint64_t key, Index token, std::int32_t word, Index topics) {
  return static_cast<std::uint16_t>(token_uniform(key, static_cast<std::uint32_t>(token), word) *
                                    static_cast<double>(topics));
}

/// Consecutive documents of a corpus in the host's memory, with each one's words in rising order.
struct Tokens {
  Index first_document = 0;  // in the corpus
  Index first_token = 0;
  float held_out_share = 0;  // of the documents, which are then neither drawn nor counted
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> words;
  std::vector<std::uint16_t> topics;

  Index documents() const { return std::ssize(offsets) - 1; }
  Index length(Index document) const { return offsets[document + 1] - offsets[document]; }
  /// In [0, 1). Documents are picked by it, and not by their places, which may follow their themes.
  float lot(Index document) const {
    return token_uniform(0, static_cast<std::uint32_t>(first_document + document), 0);
  }
  bool is_held_out(Index document) const { return lot(document) < held_out_share; }
  /// The documents of a part that have tokens, the longest first.
  std::vector<std::int32_t> documents_of_part(int part) const {
    std::vector<std::int32_t> chosen;
    for (std::int32_t d = 0; d < documents(); ++d) {
      if ((first_document + d) % sweep_parts == part && length(d) > 0 && !is_held_out(d)) chosen.push_back(d);
    }
    std::ranges::sort(chosen, {}, [this](Index d) { return std::pair(-length(d), d); });
    return chosen;
  }
};

/// How many tokens of each word each topic has, and their sums. It is one run of int64, which ranks can add
/// up: no count is negative, so none carries into its neighbour.
struct WordCounts {
  std::int64_t* memory;
  Index terms;
  Index topics;

  constexpr Index row_length() const { return float_row_length(topics); }
  constexpr Index size() const { return terms * row_length() / 2 + topics; }
  INFOGEO_HOST_DEVICE std::int32_t* row(Index word) const {
    return reinterpret_cast<std::int32_t*>(memory) + word * row_length();
  }
  constexpr std::int64_t* totals() const { return memory + (size() - topics); }

  bool operator==(const WordCounts&) const = default;
};

/// Each document's tokens are drawn in their order, from
///   p(k) ~ (document's count[k] + alpha[k]) (frozen[word, k] + prior[word, k]) / (the same, summed over
///   words)
/// with the token itself left out of every count.
/// The counts' and the prior's rows may be those of a block of words, whose tokens alone are then drawn.
struct Sweep {
  WordCounts frozen;   // of the whole corpus
  Topics prior;        // its eta and inherited counts; the mass is not read
  const float* alpha;  // [float_row_length(K)]; a topic with 0 and no tokens is never drawn
  std::uint64_t key;
  WordCounts own;  // of this sampler's tokens, and kept up to date. It may be `frozen`.
  /// Grows by the `rough_log2` of each token's sum over k.
  std::int64_t* log_normalisers;
  /// If not null, [K], it grows by use_scale * `expected_uses` of each document's counts.
  std::int64_t* uses;
  Index first_word = 0;  // of the rows

  constexpr Index last_word() const { return first_word + frozen.terms; }

  bool operator==(const Sweep&) const = default;
};

constexpr double rough_log2_unit = 0x1p-16;
/// log2(x) to 0.008, for a normal float, from its bits.
constexpr std::int32_t rough_log2(std::uint32_t bits) {
  const std::uint32_t fraction = (bits >> 7U) & 0xFFFFU;
  return static_cast<std::int32_t>((bits >> 7U) + (fraction * (65536 - fraction) >> 16U) * 22560 / 65536) -
         (127 << 16);
}

/// How many of `count` draws from a Dirichlet-multinomial came from its prior (Antoniak, 1974).
INFOGEO_HOST_DEVICE inline float expected_uses(float prior, float count) {
  return count <= 1 ? count : 1 + prior * digamma_rise(prior + 1, prior + count);
}

/// What a topic's counts are divided by.
struct TopicTotal {
  float total;
  float inverse_without_one;

  static constexpr TopicTotal of(const Sweep& sweep, Index k) {
    const Topics& prior = sweep.prior;
    const double total = static_cast<double>(sweep.frozen.totals()[k]) +
                         prior.eta * static_cast<double>(prior.terms) +
                         (prior.inherited != nullptr ? prior.inherited_totals[k] : 0);
    return {static_cast<float>(total),
            static_cast<float>(1 / (total - 1 > least_sampled_eta ? total - 1 : least_sampled_eta))};
  }
  /// A word's weight in the topic, once a token of it has left.
  constexpr float without_one(float weight) const {
    const float rest = weight * total - 1;
    return (rest > least_sampled_eta ? rest : least_sampled_eta) * inverse_without_one;
  }
};

/// Holds some documents' tokens on a device. What is drawn for a document depends on it and on the Sweep
/// alone, never on its neighbours or on the number of threads.
class TopicSampler {
 public:
  virtual ~TopicSampler() = default;

  /// These take the `tokens` with which it was opened. Their topics are up to date only after `get_topics`.
  virtual void set_topics(const Tokens& tokens) = 0;
  virtual void get_topics(Tokens& tokens) = 0;
  /// Those of these documents, one after the other. No others leave the device.
  virtual std::vector<std::uint16_t> topics_of(Tokens& tokens, std::span<const Index> documents) = 0;
  /// Gives every token its `first_topic`. Moves 6 bytes a token.
  virtual void draw_start(Tokens& tokens, std::uint64_t key, Index topics) = 0;
  /// The moves are in the device's memory, and free when it returns. Moves 8 bytes a token, and searches for
  /// the words of those whose topic is split.
  virtual void move_tokens(Tokens& tokens, const TokenMoves& moves) = 0;

  /// Adds the tokens of a block of words to its rows and their totals, but for those held out. The blocks
  /// must come as in a part. Reads 6 bytes a token.
  virtual void count(const WordCounts& counts, Index first_word) = 0;

  /// Draws the part's tokens anew. A token costs a few operations for each topic of its document, and a
  /// word 12 to 20 bytes for each of the K. A part's blocks must come in their order and cover the words. How
  /// they are cut changes no result.
  virtual void resample(int part, const Sweep& sweep) = 0;
  /// Runs `calls`, which may queue `resample` alone, on blocks of one size. A GPU replays them as one graph.
  virtual void as_one_step(const std::function<void()>& calls) { calls(); }

  /// Moves each topic's mass toward its counts by its rate, [float_row_length(K)]. Moves 12 V K bytes.
  virtual void average(const WordCounts& counts, const float* rates, View<float, 2> mass) = 0;
  /// uses[word] = the sum over topics of the `expected_uses` of its eta. Moves 4 V K bytes.
  virtual void word_uses(const WordCounts& counts, const Topics& prior, float* uses) = 0;
};

}  // namespace infogeo
