#include <bit>
#include <span>

#include "kernels/cpu/sampler.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sampler_simd.cpp"
#include <hwy/foreach_target.h>  // includes this file again for each target

#include "kernels/cpu/rows_simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace infogeo::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<FloatTag> ints;
using Ints = hn::Vec<decltype(ints)>;

HWY_INLINE Floats spread(float x) { return hn::Set(floats, x); }
HWY_INLINE Ints spread(std::int32_t x) { return hn::Set(ints, x); }

/// `rough_log2` of each lane.
HWY_INLINE Ints rough_log2s(Ints bits) {
  const Ints fraction = hn::And(hn::ShiftRight<7>(bits), spread(0xFFFF));
  const Ints bend = hn::ShiftRight<16>(fraction * (spread(65536) - fraction));
  return hn::ShiftRight<7>(bits) + hn::ShiftRight<16>(bend * spread(22560)) - spread(127 << 16);
}

/// row[topics[lane]]. The row has 32 zeros after its `length`, and the topics are the bits of floats.
HWY_INLINE Floats gather(const float* row, [[maybe_unused]] Index length, const float* topics) {
  const Ints places = hn::BitCast(ints, hn::Load(floats, topics));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  // The gather instruction takes twice as long as 16 loads on AMD's cores, and five times as long as 4
  // shuffles.
  if (length <= 256) {
    const auto among = [&](Index k) {
      return Floats{
          _mm512_permutex2var_ps(_mm512_load_ps(row + k), places.raw, _mm512_load_ps(row + k + 16))};
    };
    Floats found = among(0);
#pragma GCC unroll 8
    for (std::int32_t k = 32; k < length; k += 32)
      found = hn::IfThenElse(hn::RebindMask(floats, places < spread(k)), found, among(k));
    return found;
  }
  const auto at = [&](int lane) { return row[std::bit_cast<std::uint32_t>(topics[lane])]; };
  return Floats{_mm512_setr_ps(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), at(8), at(9), at(10),
                               at(11), at(12), at(13), at(14), at(15))};
#else
  return hn::GatherIndex(floats, row, places);
#endif
}

/// Each lane's sum with those before it.
HWY_INLINE Floats running_sums(Floats v) {
#pragma GCC unroll 4
  for (std::int32_t gap = 1; gap < lanes; gap *= 2) {
    const Ints from = hn::Iota(ints, -gap);
    const auto indices = hn::IndicesFromVec(floats, hn::Max(from, hn::Zero(ints)));
    v += hn::IfThenElseZero(hn::RebindMask(floats, from > spread(-1)), hn::TableLookupLanes(v, indices));
  }
  return v;
}

/// One word's weights, and the part of its tokens' distribution that comes from alpha. Like a document's
/// part, that is summed down each lane and then across the lanes, and searched in the opposite order.
class WordRow {
 public:
  WordRow(const Sweep& sweep, const TopicTerms& terms, float* memory)
      : sweep_(sweep),
        terms_(terms),
        length_(sweep.frozen.row_length()),
        weights_(memory),
        sums_(memory + length_ + 32) {
    std::fill(weights_ + length_, sums_, 0.0F);  // for the unused slots
  }

  HWY_INLINE void load(Index row) {
    const std::int32_t* counts = sweep_.frozen.row(row);
    const float* inherited = sweep_.prior.inherited_row(row);
    const Floats eta = spread(sweep_.prior.eta_of(row));
    const float* alpha = sweep_.alpha;
    const float* inverse = terms_.inverse_totals;
    Floats sums = hn::Zero(floats);
    for (Index k = 0, end = length_; k < end; k += lanes) {
      Floats lambda = hn::ConvertTo(floats, hn::Load(ints, counts + k)) + eta;
      if (inherited != nullptr) lambda += hn::Load(floats, inherited + k);
      const Floats weights = lambda * hn::Load(floats, inverse + k);
      hn::Store(weights, floats, weights_ + k);
      sums = hn::MulAdd(weights, hn::Load(floats, alpha + k), sums);
      hn::Store(sums, floats, sums_ + k);
    }
    hn::StoreU(running_sums(sums), floats, before_lane_ + 1);
  }

  const float* weights() const { return weights_; }
  float prior_mass() const { return before_lane_[lanes]; }

  /// The topic at `u` of the prior's mass without that of `own`. That itself, if rounding finds none.
  HWY_INLINE std::int32_t draw_other(float u, std::int32_t own) const {
    const float own_mass = sweep_.alpha[own] * weights_[own];
    u += u >= before_lane_[own % lanes] + (sums_[own] - own_mass) ? own_mass : 0;
    Index k = hn::FindFirstTrue(floats, hn::LoadU(floats, before_lane_ + 1) > spread(u));
    if (k < 0) return own;
    u -= before_lane_[k];
    for (Index rows = length_ / lanes; rows > 1; rows -= rows / 2)
      k += static_cast<Index>(sums_[k + (rows / 2 - 1) * lanes] <= u) * (rows / 2 * lanes);
    return sweep_.alpha[k] > 0 ? static_cast<std::int32_t>(k) : own;
  }

 private:
  const Sweep& sweep_;
  const TopicTerms& terms_;
  Index length_;
  float* weights_;
  float* sums_;
  float before_lane_[lanes + 1] = {};
};

/// A document's blocks.
struct TopicList {
  float* memory;

  HWY_INLINE Ints topics(Index block) const {
    return hn::BitCast(ints, hn::Load(floats, memory + 2 * block * lanes));
  }
  HWY_INLINE Floats counts(Index block) const { return hn::Load(floats, memory + (2 * block + 1) * lanes); }
  HWY_INLINE void set_topics(Index block, Ints to) const {
    hn::Store(hn::BitCast(floats, to), floats, memory + 2 * block * lanes);
  }
  HWY_INLINE void set_counts(Index block, Floats to) const {
    hn::Store(to, floats, memory + (2 * block + 1) * lanes);
  }

  HWY_INLINE void add(std::int32_t topic, std::uint32_t& blocks, std::int32_t unused) const {
    auto found = hn::FirstN(floats, 0);
    for (Index block = 0; block < blocks; ++block) {
      const auto is_it = hn::RebindMask(floats, topics(block) == spread(topic));
      set_counts(block, counts(block) + hn::IfThenElseZero(is_it, spread(1.0F)));
      found = hn::Or(found, is_it);
    }
    if (!hn::AllFalse(floats, found)) return;
    for (Index block = 0;; ++block) {
      if (block == blocks) {
        set_topics(block, spread(unused));
        set_counts(blocks++, hn::Zero(floats));
      }
      const Index lane = hn::FindFirstTrue(floats, counts(block) == hn::Zero(floats));
      if (lane < 0) continue;
      memory[2 * block * lanes + lane] = std::bit_cast<float>(topic);
      memory[(2 * block + 1) * lanes + lane] = 1;
      return;
    }
  }
};

/// Draws a wave's tokens in stages. One token's work is a chain of a hundred cycles, which the core cannot
/// overlap with the next one's, since it may load what that stores. In a stage nothing waits.
class WaveSampler {
 public:
  WaveSampler(TokenBundle& bundle, const Sweep& sweep, const TopicTerms& terms, Scratch<float>& scratch)
      : sweep_(sweep),
        totals_(terms.totals),
        length_(sweep.frozen.row_length()),
        documents_(bundle.documents.data()),
        blocks_(bundle.blocks.data()),
        partial_sums_(scratch.reserve((most + 2) * length_ + 32)),
        row_(sweep, terms, partial_sums_ + most * length_) {}

  HWY_INLINE void load(Index word) { row_.load(word - sweep_.first_word); }
  std::int64_t log_normalisers() const { return logs_; }

  HWY_INLINE TokenBundle::Move* draw(std::span<TokenBundle::Token> tokens, std::int32_t word,
                                     TokenBundle::Move* moves) {
    const Index count = std::ssize(tokens);
    const auto row = static_cast<std::int32_t>(word - sweep_.first_word);
    prepare(tokens.data(), count, word);
    weigh(tokens.data(), count);
    const Floats one = spread(1.0F);
    for (Index t = 0; t < count; t += lanes) {
      const Floats mass = hn::Load(floats, document_mass_ + t) + hn::Load(floats, prior_mass_ + t);
      hn::Store(mass * hn::Load(floats, u_ + t), floats, u_ + t);
      const Ints logs =
          rough_log2s(hn::BitCast(ints, hn::IfThenElse(hn::FirstN(floats, count - t), mass, one)));
      logs_ += hn::GetLane(hn::SumOfLanes(ints, logs));
    }
    for (Index t = 0; t < count; ++t) {
      const std::uint16_t old = tokens[t].topic;
      const auto drawn = static_cast<std::uint16_t>(choose(t, tokens[t]));
      tokens[t].topic = drawn;
      *moves = {row, old, drawn};
      moves += drawn != old ? 1 : 0;
    }
    return moves;
  }

 private:
  static constexpr Index most = TokenBundle::longest_wave;

  HWY_INLINE void prepare(const TokenBundle::Token* tokens, Index count, std::int32_t word) {
    const float* weights = row_.weights();
    const float* alpha = sweep_.alpha;
    const std::uint64_t key = sweep_.key;
    const float prior_mass = row_.prior_mass();
    for (Index t = 0; t < count; ++t) {
      __builtin_prefetch(documents_ + tokens[t + TokenBundle::look_ahead].document);
      TokenBundle::Document& document = documents_[tokens[t].document];
      lists_[t] = blocks_ + 2 * lanes * Index{document.first_block};
      sizes_[t] = document.blocks;
      const float* ahead =
          blocks_ +
          2 * lanes * Index{documents_[tokens[t + TokenBundle::look_ahead / 2].document].first_block};
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + 16);
      numbers_[t] = document.next_token++;
      const Index old = tokens[t].topic;
      own_weights_[t] = totals_[old].without_one(weights[old]);
      prior_mass_[t] = prior_mass + alpha[old] * (own_weights_[t] - weights[old]);
    }
    for (Index first = 0; first < count; first += lanes) {
#pragma omp simd
      for (Index t = first; t < first + lanes; ++t) u_[t] = token_uniform(key, numbers_[t], word);
    }
  }

  /// Takes each token out of its document, and sums that document's part.
  HWY_INLINE void weigh(const TokenBundle::Token* tokens, Index count) {
    const float* weights = row_.weights();
    const Index length = length_;
    for (Index t = 0; t < count; ++t) {
      const TopicList list{lists_[t]};
      const Ints old = spread(std::int32_t{tokens[t].topic});
      const Floats own_weight = spread(own_weights_[t]);
      Floats sums = hn::Zero(floats);
      for (Index block = 0, size = sizes_[t];;) {
        const auto is_own = hn::RebindMask(floats, list.topics(block) == old);
        const Floats counts = list.counts(block) - hn::IfThenElseZero(is_own, spread(1.0F));
        const Floats gathered = gather(weights, length, list.memory + 2 * block * lanes);
        list.set_counts(block, counts);
        sums = hn::MulAdd(counts, hn::IfThenElse(is_own, own_weight, gathered), sums);
        hn::Store(sums, floats, partial_sums_ + (block * most + t) * lanes);
        if (++block == size) break;
      }
      hn::Store(sums, floats, running_[t]);
    }
    for (Index t = 0; t < count; ++t) {
      const Floats running = running_sums(hn::Load(floats, running_[t]));
      hn::Store(running, floats, running_[t]);
      document_mass_[t] = running_[t][lanes - 1];
    }
  }

  /// Puts the token back into its document, under the topic that it returns.
  HWY_INLINE std::int32_t choose(Index t, TokenBundle::Token token) {
    const auto unused = static_cast<std::int32_t>(length_);
    if (const Index lane = hn::FindFirstTrue(floats, hn::Load(floats, running_[t]) > spread(u_[t]));
        HWY_LIKELY(lane >= 0)) {
      float* slot = lists_[t] + lane;
      if (const Index last = sizes_[t] - 1; last > 0) {
        const float* sums = partial_sums_ + t * lanes + lane;
        const float rest = u_[t] - (running_[t][lane] - sums[last * most * lanes]);
        Index block = 0;
        for (Index b = 0; b < last; ++b) block += sums[b * most * lanes] <= rest ? 1 : 0;
        slot += 2 * lanes * block;
      }
      if (const auto drawn = std::bit_cast<std::int32_t>(*slot);
          HWY_LIKELY(drawn != unused)) {  // but for rounding
        slot[lanes] += 1;
        return drawn;
      }
    }
    const float beyond = u_[t] - document_mass_[t] - sweep_.alpha[token.topic] * own_weights_[t];
    const std::int32_t drawn = beyond < 0 ? token.topic : row_.draw_other(beyond, token.topic);
    TopicList{lists_[t]}.add(drawn, documents_[token.document].blocks, unused);
    return drawn;
  }

  const Sweep& sweep_;
  const TopicTotal* totals_;
  Index length_;
  TokenBundle::Document* documents_;
  float* blocks_;
  float* partial_sums_;  // [block, token, lane]
  WordRow row_;
  std::int64_t logs_ = 0;
  float* lists_[most] = {};
  std::uint32_t sizes_[most] = {};
  std::uint32_t numbers_[most] = {};
  float own_weights_[most] = {};
  HWY_ALIGN float u_[most] = {};  // in [0, 1), and then a share of the mass
  HWY_ALIGN float prior_mass_[most] = {};
  HWY_ALIGN float document_mass_[most] = {};
  HWY_ALIGN float running_[most][lanes] = {};
};

TokenBundle::Move* resample(TokenBundle& bundle, const Sweep& sweep, const TopicTerms& terms,
                            Scratch<float>& scratch, TokenBundle::Move* moves,
                            std::int64_t& log_normalisers) {
  WaveSampler sampler(bundle, sweep, terms, scratch);
  const std::span waves = bundle.take_waves(sweep.first_word, sweep.last_word());
  TokenBundle::Token* tokens = bundle.tokens.data() + bundle.next_token;
  std::int32_t word = -1;
  for (const TokenBundle::Wave wave : waves) {
    if (wave.word != word) sampler.load(word = wave.word);
    moves = sampler.draw({tokens, wave.size}, word, moves);
    tokens += wave.size;
  }
  bundle.next_token = tokens - bundle.tokens.data();
  log_normalisers += sampler.log_normalisers();
  return moves;
}

void average_row(const std::int32_t* counts, const float* rates, Index length, float* mass) {
  for (Index k = 0; k < length; k += lanes) {
    const Floats rate = hn::Load(floats, rates + k);
    const Floats kept = hn::Load(floats, mass + k) * (spread(1.0F) - rate);
    const Floats now = hn::MulAdd(rate, hn::ConvertTo(floats, hn::Load(ints, counts + k)), kept);
    hn::Store(hn::IfThenZeroElse(now < spread(least_weight), now), floats, mass + k);
  }
}

float uses_of_row(const std::int32_t* counts, Index length, float eta) {
  Index ones = 0;
  float uses = 0;
  for (Index k = 0; k < length; k += lanes) {
    const Ints some = hn::Load(ints, counts + k);
    ones += static_cast<Index>(hn::CountTrue(ints, some == spread(1)));
    std::uint8_t bits[8] = {};
    hn::StoreMaskBits(ints, some > spread(1), bits);
    for (unsigned left = bits[0] | unsigned{bits[1]} << 8U; left != 0; left &= left - 1)
      uses += expected_uses(eta, static_cast<float>(counts[k + std::countr_zero(left)]));
  }
  return uses + static_cast<float>(ones);
}

/// 64 cells at a time, since every end of the loop over their bits is a branch that cannot be foreseen.
CountCell* list_row(const std::int32_t* counts, Index length, std::int32_t row, CountCell* cells) {
  const auto marks_of_line = [&](Index first) {
    std::uint64_t marks = 0;
    for (Index k = 0; k < 16; k += lanes) {
      std::uint8_t bits[8] = {};
      hn::StoreMaskBits(ints, hn::Load(ints, counts + first + k) == hn::Zero(ints), bits);
      marks |= (bits[0] | std::uint64_t{bits[1]} << 8U) << k;
    }
    return marks ^ 0xFFFFU;
  };
  for (std::int32_t first = 0; first < length; first += 64) {
    std::uint64_t left = 0;
#pragma GCC unroll 4
    for (Index line = 0; line < 64; line += 16)
      left |= first + line < length ? marks_of_line(first + line) << line : 0;
    for (; left != 0; left &= left - 1) {
      const std::int32_t topic = first + std::countr_zero(left);
      *cells++ = {row, topic, counts[topic]};
    }
  }
  return cells;
}

SamplerSimd sampler_simd() { return {lanes, resample, average_row, uses_of_row, list_row}; }

}  // namespace
}  // namespace infogeo::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infogeo::cpu {

HWY_EXPORT(sampler_simd);
SamplerSimd dispatch_sampler_simd() { return HWY_DYNAMIC_DISPATCH(sampler_simd)(); }

}  // namespace infogeo::cpu
#endif
