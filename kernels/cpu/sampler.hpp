#pragma once

// The sampler goes through a bundle of documents word by word. A word's weights then stay in the first cache,
// and neighbouring tokens, being of different documents, do not wait for each other. Each document still
// meets its tokens in their order, so the bundles do not change the result.

#include <memory>
#include <span>

#include "kernels/count_cells.hpp"
#include "kernels/cpu/scratch.hpp"
#include "kernels/sampler.hpp"

namespace infogeo::cpu {

struct TokenBundle {
  static constexpr Index most_documents = 16384;
  static constexpr Index longest_wave = 32;
  static constexpr Index look_ahead = 48;  // tokens

  /// Its topics lie in blocks: a vector of their numbers, then one of their counts. Unused slots have the
  /// number float_row_length(K). Between sweeps the topics are in rising order, so that a resumed run has
  /// them alike.
  struct Document {
    std::uint32_t next_token;  // in the corpus
    std::uint32_t first_block;
    std::uint32_t blocks;
  };
  struct Token {
    std::uint16_t document;
    std::uint16_t topic;
  };
  /// Tokens of one word, in different documents.
  struct Wave {
    std::int32_t word;
    std::uint32_t size;
  };
  struct Move {
    std::int32_t row;
    std::uint16_t from;
    std::uint16_t to;
  };

  std::vector<std::int32_t> members;  // the documents' places in the Tokens
  std::vector<Document> documents;
  Scratch<float> blocks;
  std::vector<Token> tokens;  // by word, with `look_ahead` more
  std::vector<Wave> waves;
  Index next_wave = 0;  // where the last block of words ended
  Index next_token = 0;

  /// From there to the end of the next block. The caller moves `next_token`.
  std::span<const Wave> take_waves(Index first_word, Index last_word) {
    if (first_word == 0) next_wave = next_token = 0;
    const auto first = waves.begin() + next_wave;
    const auto last = std::ranges::lower_bound(first, waves.end(), last_word, {}, &Wave::word);
    next_wave += last - first;
    return {first, last};
  }
};

/// The numbers of a topic that every token needs.
struct TopicTerms {
  const float* inverse_totals;  // 0 in the padding
  const TopicTotal* totals;
};

struct SamplerSimd {
  Index lanes;
  /// Draws the next waves, up to the end of the sweep's words. Notes the tokens that change their topic, by
  /// row, and returns the end of those notes.
  TokenBundle::Move* (*resample)(TokenBundle& bundle, const Sweep& sweep, const TopicTerms& terms,
                                 Scratch<float>& scratch, TokenBundle::Move* moves,
                                 std::int64_t& log_normalisers);
  void (*average_row)(const std::int32_t* counts, const float* rates, Index length, float* mass);
  float (*uses_of_row)(const std::int32_t* counts, Index length, float eta);
  /// Returns the end of the cells that are not 0.
  CountCell* (*list_row)(const std::int32_t* counts, Index length, std::int32_t row, CountCell* cells);
};

SamplerSimd dispatch_sampler_simd();

std::unique_ptr<TopicSampler> open_topic_sampler(const Tokens& tokens, Index terms, Index topics, int threads,
                                                 const SamplerSimd& simd);

}  // namespace infogeo::cpu
