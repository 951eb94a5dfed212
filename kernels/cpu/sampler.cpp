#include "kernels/cpu/sampler.hpp"

#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <utility>

#include "kernels/core/parallel.hpp"

namespace infogeo::cpu {
namespace {

/// Counts one document's topics, and writes them as its blocks, in rising order.
class ListWriter {
 public:
  ListWriter(Index topics, Index lanes)
      : lanes_(lanes),
        unused_(static_cast<std::int32_t>(float_row_length(topics))),
        counts_(topics),
        marks_(ceil_div(topics, 64)) {}

  void add(std::uint32_t topic, float count) {
    counts_[topic] += count;
    marks_[topic / 64] |= std::uint64_t{count > 0} << (topic % 64);
  }
  void add_blocks(const float* memory, Index blocks) {
    for (const float* block = memory; block != memory + 2 * lanes_ * blocks; block += 2 * lanes_) {
      for (Index lane = 0; lane < lanes_ && std::bit_cast<std::int32_t>(block[lane]) != unused_; ++lane)
        add(std::bit_cast<std::uint32_t>(block[lane]), block[lanes_ + lane]);
    }
  }

  /// Calls `see(topic, count)` for each, forgets them, and returns the number of blocks.
  std::uint32_t write(float* memory, const auto& see) {
    Index slot = 0;
    const auto put = [&](std::int32_t topic, float count) {
      float* place = memory + slot + (slot & -lanes_);
      place[0] = std::bit_cast<float>(topic);
      place[lanes_] = count;
      ++slot;
    };
    for (std::size_t word = 0; word < marks_.size(); ++word) {
      for (std::uint64_t left = std::exchange(marks_[word], 0); left != 0; left &= left - 1) {
        const auto topic = static_cast<std::int32_t>(64 * word) + std::countr_zero(left);
        see(topic, counts_[topic]);
        put(topic, std::exchange(counts_[topic], 0));
      }
    }
    while ((slot & (lanes_ - 1)) != 0) put(unused_, 0);
    return static_cast<std::uint32_t>(slot / lanes_);
  }

 private:
  Index lanes_;
  std::int32_t unused_;
  std::vector<float> counts_;
  std::vector<std::uint64_t> marks_;
};

void move_document(const TokenMoves& moves, const std::int32_t* words, std::span<std::uint16_t> topics,
                   std::span<std::int64_t> sums) {
  for (const std::uint16_t topic : topics) {
    if (const Index s = moves.fates[topic].split; s >= 0) sums[s] = moves.splits[s].prior_log_odds;
  }
  for (Index i = 0; i < std::ssize(topics); ++i) {
    if (const Index s = moves.fates[topics[i]].split; s >= 0)
      sums[s] += moves.log_odds(moves.splits[s], words, topics.data(), i);
  }
  for (std::uint16_t& topic : topics) topic = moves.new_topic(topic, sums.data());
}

class CpuSampler final : public TopicSampler {
 public:
  CpuSampler(const Tokens& tokens, Index terms, Index topics, int threads, const SamplerSimd& simd)
      : terms_(terms),
        topics_(topics),
        threads_(threads),
        simd_(simd),
        first_token_(tokens.first_token),
        offsets_(tokens.offsets),
        totals_(topics) {
    for (int thread = 0; thread < threads; ++thread) workers_.push_back({ListWriter(topics, simd.lanes)});
    for (int part = 0; part < sweep_parts; ++part) {
      // Dealt by length, so that the bundles take equally long, and neighbours have as many blocks.
      const std::vector<std::int32_t> members = tokens.documents_of_part(part);
      std::vector<TokenBundle>& bundles = parts_[part];
      bundles.resize(round_up(ceil_div(std::ssize(members), TokenBundle::most_documents), threads));
      for (std::size_t i = 0; i < members.size(); ++i)
        bundles[i % bundles.size()].members.push_back(members[i]);
      moves_.resize(std::max(moves_.size(), bundles.size()));
    }
    for_all_bundles([&](TokenBundle& bundle, Worker& /*worker*/) { lay_out(bundle, tokens); });
  }

  void set_topics(const Tokens& tokens) override {
    for_all_bundles([&](TokenBundle& bundle, Worker& worker) {
      for_each_token(bundle,
                     [&](TokenBundle::Token& token, Index place) { token.topic = tokens.topics[place]; });
      for (std::size_t d = 0; d < bundle.members.size(); ++d) {
        for (Index i = offsets_[bundle.members[d]]; i < offsets_[bundle.members[d] + 1]; ++i)
          worker.writer.add(tokens.topics[i], 1);
        write_list(bundle, d, worker, [](Index /*topic*/, float /*count*/) {});
      }
    });
  }

  void get_topics(Tokens& tokens) override {
    for_all_bundles([&](TokenBundle& bundle, Worker& /*worker*/) {
      for_each_token(bundle,
                     [&](TokenBundle::Token& token, Index place) { tokens.topics[place] = token.topic; });
    });
  }

  std::vector<std::uint16_t> topics_of(Tokens& tokens, std::span<const Index> documents) override {
    if (!documents.empty()) get_topics(tokens);
    std::vector<std::uint16_t> topics;
    for (const Index d : documents)
      topics.insert(topics.end(), tokens.topics.begin() + offsets_[d],
                    tokens.topics.begin() + offsets_[d + 1]);
    return topics;
  }

  void draw_start(Tokens& tokens, std::uint64_t key, Index topics) override {
    parallel_for(threads_, std::ssize(tokens.topics), 1 << 16, [&](Index first, Index last, int /*thread*/) {
      for (Index i = first; i < last; ++i)
        tokens.topics[i] = first_topic(key, first_token_ + i, tokens.words[i], topics);
    });
    set_topics(tokens);
  }

  void move_tokens(Tokens& tokens, const TokenMoves& moves) override {
    get_topics(tokens);
    parallel_for(threads_, tokens.documents(), 1024, [&](Index first, Index last, int /*thread*/) {
      std::vector<std::int64_t> sums(moves.splits.size());
      for (Index d = first; d < last; ++d)
        move_document(moves, tokens.words.data() + offsets_[d],
                      std::span(tokens.topics).subspan(offsets_[d], tokens.length(d)), sums);
    });
    set_topics(tokens);
  }

  void count(const WordCounts& counts, Index first_word) override {
    std::int64_t* totals = counts.totals();
    for (std::vector<TokenBundle>& bundles : parts_) {
      for (TokenBundle& bundle : bundles) {
        for (const TokenBundle::Wave wave : bundle.take_waves(first_word, first_word + counts.terms)) {
          std::int32_t* row = counts.row(wave.word - first_word);
          for (const TokenBundle::Token token :
               std::span(bundle.tokens).subspan(bundle.next_token, wave.size)) {
            ++row[token.topic];
            ++totals[token.topic];
          }
          bundle.next_token += wave.size;
        }
      }
    }
  }

  void resample(int part, const Sweep& sweep) override {
    const Index length = sweep.frozen.row_length();
    float* inverse_totals = inverse_totals_.reserve(length);
    std::fill_n(inverse_totals, length, 0.0F);
    for (Index k = 0; k < topics_; ++k) {
      totals_[k] = TopicTotal::of(sweep, k);
      inverse_totals[k] = 1 / totals_[k].total;
    }
    for (Worker& worker : workers_) {
      worker.log_normalisers = 0;
      worker.uses.assign(topics_, 0);
      worker.gains.assign(topics_, 0);
    }

    std::vector<TokenBundle>& bundles = parts_[part];
    parallel_for(threads_, std::ssize(bundles), 1, [&](Index b, Index /*next*/, int thread) {
      TokenBundle& bundle = bundles[b];
      Worker& worker = workers_[thread];
      TokenBundle::Move* moves = moves_[b].memory.reserve(std::ssize(bundle.tokens));
      moves_[b].noted = {moves, simd_.resample(bundle, sweep, {inverse_totals, totals_.data()},
                                               worker.scratch, moves, worker.log_normalisers)};
      if (sweep.last_word() < terms_) return;
      for (std::size_t d = 0; d < bundle.members.size(); ++d) {
        worker.writer.add_blocks(memory_of(bundle, d), bundle.documents[d].blocks);
        write_list(bundle, d, worker, [&](Index k, float count) {
          if (sweep.uses != nullptr)
            worker.uses[k] += static_cast<std::int64_t>(use_scale * expected_uses(sweep.alpha[k], count));
        });
      }
    });
    count_moves(std::span(moves_).first(bundles.size()), sweep.own);

    for (const Worker& worker : workers_) {
      *sweep.log_normalisers += worker.log_normalisers;
      for (Index k = 0; k < topics_; ++k) sweep.own.totals()[k] += worker.gains[k];
      for (Index k = 0; k < topics_ && sweep.uses != nullptr; ++k) sweep.uses[k] += worker.uses[k];
    }
  }

  void average(const WordCounts& counts, const float* rates, View<float, 2> mass) override {
    for_each_row(counts,
                 [&](Index v) { simd_.average_row(counts.row(v), rates, counts.row_length(), mass[v]); });
  }

  void word_uses(const WordCounts& counts, const Topics& prior, float* uses) override {
    for_each_row(counts, [&](Index v) {
      uses[v] = simd_.uses_of_row(counts.row(v), counts.row_length(), prior.eta_of(v));
    });
  }

 private:
  struct alignas(64) Worker {
    ListWriter writer;
    Scratch<float> scratch;
    std::vector<std::int64_t> uses;
    std::vector<std::int64_t> gains;  // of tokens, by topic
    std::int64_t log_normalisers = 0;
  };
  struct Moves {
    Scratch<TokenBundle::Move> memory;
    std::span<const TokenBundle::Move> noted;
  };

  void for_all_bundles(const std::function<void(TokenBundle&, Worker&)>& work) {
    for (std::vector<TokenBundle>& bundles : parts_)
      parallel_for(threads_, std::ssize(bundles), 1,
                   [&](Index b, Index /*next*/, int thread) { work(bundles[b], workers_[thread]); });
  }

  void for_each_row(const WordCounts& counts, const auto& work) const {
    parallel_for(threads_, counts.terms, ceil_div(16384, topics_),
                 [&](Index first, Index last, int /*thread*/) {
                   for (Index v = first; v < last; ++v) work(v);
                 });
  }

  /// With its place in the Tokens.
  void for_each_token(TokenBundle& bundle, const auto& work) const {
    std::vector<Index> next;
    for (const std::int32_t d : bundle.members) next.push_back(offsets_[d]);
    for (TokenBundle::Token& token :
         std::span(bundle.tokens).first(bundle.tokens.size() - TokenBundle::look_ahead))
      work(token, next[token.document]++);
  }

  float* memory_of(TokenBundle& bundle, std::size_t d) const {
    return bundle.blocks.data() + 2 * simd_.lanes * bundle.documents[d].first_block;
  }

  void write_list(TokenBundle& bundle, std::size_t d, Worker& worker, const auto& see) const {
    bundle.documents[d].blocks = worker.writer.write(memory_of(bundle, d), see);
    bundle.documents[d].next_token = static_cast<std::uint32_t>(first_token_ + offsets_[bundle.members[d]]);
  }

  /// A counting sort by word.
  void lay_out(TokenBundle& bundle, const Tokens& tokens) const {
    std::vector<Index> starts(terms_);
    Index blocks = 0;
    for (const std::int32_t d : bundle.members) {
      bundle.documents.push_back({.first_block = static_cast<std::uint32_t>(blocks)});
      blocks += ceil_div(std::min(tokens.length(d), topics_), simd_.lanes);
      for (Index i = offsets_[d]; i < offsets_[d + 1]; ++i) ++starts[tokens.words[i]];
    }
    bundle.blocks.reserve(2 * simd_.lanes * blocks);
    Index end = 0;
    for (Index word = 0; word < terms_; ++word) {
      const Index count = std::exchange(starts[word], end);
      end += count;
    }
    bundle.tokens.resize(end + TokenBundle::look_ahead);
    for (std::uint16_t place = 0; const std::int32_t d : bundle.members) {
      for (Index i = offsets_[d]; i < offsets_[d + 1]; ++i)
        bundle.tokens[starts[tokens.words[i]]++].document = place;
      ++place;
    }
    Index first = 0;
    for (std::int32_t word = 0; word < terms_; first = starts[word++])
      cut_into_waves(std::span(bundle.tokens).subspan(first, starts[word] - first), word, bundle.waves);
  }

  /// Puts each document's first token of the word first, then each one's second, and so on.
  static void cut_into_waves(std::span<TokenBundle::Token> tokens, std::int32_t word,
                             std::vector<TokenBundle::Wave>& waves) {
    std::vector<std::pair<std::uint16_t, Index>> left;  // of each document
    for (const TokenBundle::Token token : tokens) {
      if (left.empty() || left.back().first != token.document) left.emplace_back(token.document, 0);
      ++left.back().second;
    }
    for (auto next = tokens.begin(); !left.empty();) {
      for (Index rest = std::ssize(left); rest > 0; rest -= TokenBundle::longest_wave)
        waves.push_back({word, static_cast<std::uint32_t>(std::min(rest, TokenBundle::longest_wave))});
      for (auto& [document, count] : left) {
        next++->document = document;
        --count;
      }
      std::erase_if(left, [](const auto& one) { return one.second == 0; });
    }
  }

  /// Each word belongs to one thread, so no addition need be atomic.
  void count_moves(std::span<const Moves> of_bundles, const WordCounts& counts) {
    parallel_for(threads_, counts.terms, ceil_div(counts.terms, Index{16} * threads_),
                 [&](Index first, Index last, int thread) {
                   std::int64_t* gains = workers_[thread].gains.data();
                   for (const Moves& moves : of_bundles) {
                     const auto place_of = [&](Index row) {
                       return std::ranges::lower_bound(moves.noted, row, {}, &TokenBundle::Move::row);
                     };
                     for (auto move = place_of(first), end = place_of(last); move != end; ++move) {
                       const TokenBundle::Move& ahead = move[std::min<Index>(24, end - move - 1)];
                       __builtin_prefetch(counts.row(ahead.row) + ahead.from, 1);
                       __builtin_prefetch(counts.row(ahead.row) + ahead.to, 1);
                       const auto [row, from, to] = *move;
                       --counts.row(row)[from];
                       ++counts.row(row)[to];
                       --gains[from];
                       ++gains[to];
                     }
                   }
                 });
  }

  Index terms_;
  Index topics_;
  int threads_;
  SamplerSimd simd_;
  Index first_token_;
  std::vector<Index> offsets_;
  std::array<std::vector<TokenBundle>, sweep_parts> parts_;
  std::vector<Moves> moves_;
  std::vector<Worker> workers_;
  std::vector<TopicTotal> totals_;
  Scratch<float> inverse_totals_;
};

}  // namespace

std::unique_ptr<TopicSampler> open_topic_sampler(const Tokens& tokens, Index terms, Index topics, int threads,
                                                 const SamplerSimd& simd) {
  return std::make_unique<CpuSampler>(tokens, terms, topics, threads, simd);
}

}  // namespace infogeo::cpu
