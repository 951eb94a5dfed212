// The collapsed sampler. A warp takes a document, with lanes across the topics that it has, so a token costs
// one gather of those topics' weights and one running sum, whatever K is. What does not depend on the
// document's counts is prepared for 32 tokens at once, a lane for each. The few tokens that are drawn from
// alpha search the word's running sums, 32 places at a time.
//
// A token moves 6 or 8 bytes, and a sector of 32 for each topic of its document. It waits for that gather, so
// the kernel is held to 64 registers, for 32 warps on a multiprocessor.
//
// When the words come in blocks, a document is parked between them with its topics in their slots. That moves
// 1 KiB for each document and block, and changes no draw.

#include <array>

#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/step_queue.cuh"
#include "kernels/cuda/tokens.cuh"

namespace infogeo::cuda {
namespace {

constexpr int sampler_blocks = 4;                  // on a multiprocessor
constexpr std::size_t most_replayed_blocks = 256;  // of words

/// What changes from sweep to sweep.
struct SweepNumbers {
  std::uint64_t key;
  double eta;
  std::int64_t* uses;
};
using PerSweep = Varying<SweepNumbers>;

__device__ int first_lane_that(bool holds) {
  return __ffs(static_cast<int>(__ballot_sync(all_lanes, holds))) - 1;
}

/// The frozen counts as the tokens need them. Both tables have their rows.
struct WordTables {
  TopicTotal* totals;
  float* weights;
  float* prior_sums;  // the running sums of alpha * weight

  bool operator==(const WordTables&) const = default;
};

__global__ void __launch_bounds__(sampler_threads)
    total_topics(Sweep sweep, WordTables tables, PerSweep numbers) {
  sweep.prior.eta = numbers.get().eta;
  const Index k = static_cast<Index>(blockIdx.x) * sampler_threads + threadIdx.x;
  if (k < sweep.frozen.topics) tables.totals[k] = TopicTotal::of(sweep, k);
}

__global__ void __launch_bounds__(sampler_threads)
    weigh_counts(Sweep sweep, WordTables tables, PerSweep numbers) {
  sweep.prior.eta = numbers.get().eta;
  const int lane = sampler_lane();
  const auto topics = static_cast<int>(sweep.frozen.topics);
  for (Index word = sampler_warp(); word < sweep.frozen.terms; word += all_sampler_warps()) {
    const std::int32_t* counts = sweep.frozen.row(word);
    const float* inherited = sweep.prior.inherited_row(word);
    const float eta = sweep.prior.eta_of(word);
    const Index row = word * sweep.frozen.row_length();
    float carried = 0;
    for (int k = lane; k - lane < topics; k += warp_lanes) {
      float mass = 0;
      if (k < topics) {
        const float lambda = static_cast<float>(counts[k]) + eta + (inherited != nullptr ? inherited[k] : 0);
        const float weight = tables.weights[row + k] = lambda / tables.totals[k].total;
        mass = sweep.alpha[k] * weight;
      }
      const float sum = carried + warp_running_sum(mass, lane);
      if (k < topics) tables.prior_sums[row + k] = sum;
      carried = __shfl_sync(all_lanes, sum, warp_lanes - 1);
    }
  }
}

struct alignas(8) Slot {
  int topic = -1;
  float count = 0;
};

/// One lane's column of a document's topics. Most documents have no more than fit in registers.
struct TopicColumn {
  static constexpr int near_rows = 2;

  Slot* more;    // every 32nd is this lane's
  int rows = 0;  // of `more`; the same in all lanes
  Slot near[near_rows] = {};

  template <class Work>
  __device__ __forceinline__ void for_each_near(const Work& work) {
#pragma unroll
    for (int row = 0; row < near_rows; ++row) work(near[row], row);
  }
  template <class Work>
  __device__ __forceinline__ void for_each_far(const Work& work) {
#pragma unroll 1
    for (int row = 0; row < rows; ++row) work(more[row * warp_lanes]);
  }
  template <class Work>
  __device__ __forceinline__ void for_each(const Work& work) {
    for_each_near([&](Slot& slot, int /*row*/) { work(slot); });
    for_each_far(work);
  }

  /// For the whole warp. A new topic takes the first free slot, row by row.
  __device__ __forceinline__ void add(int topic, float count) {
    bool is_done = false;
    for_each([&](Slot& slot) {
      if (slot.topic != topic) return;
      slot.count += count;
      is_done = true;
    });
    is_done = __any_sync(all_lanes, is_done);
    for_each([&](Slot& slot) {
      if (is_done) return;
      const int lane = first_lane_that(slot.count == 0);
      if (lane == sampler_lane()) slot = {topic, count};
      is_done = lane >= 0;
    });
    if (!is_done) more[rows++ * warp_lanes] = sampler_lane() == 0 ? Slot{topic, count} : Slot{};
  }
};

/// The first of `topics` running sums that is above u, or -1. For the whole warp.
__device__ int search_sums(const float* sums, int topics, float u) {
  int first = 0;
  for (int width = topics; width > 1;) {
    width = (width + warp_lanes - 1) / warp_lanes;
    const int end = first + (sampler_lane() + 1) * width;
    const int lane = first_lane_that(sums[(end < topics ? end : topics) - 1] > u);
    if (lane < 0) return -1;
    first += lane * width;
  }
  return first;
}

/// Where a document waits for the next block of words.
struct Parked {
  Index first_slot;  // its near rows, and then the far ones
  int drawn;         // tokens
  int rows;
};

/// A part of a sweep, without the sweep's numbers.
struct SamplerTask {
  Sweep sweep;
  WordTables tables;
  View<const std::int32_t> documents;
  const Index* offsets;
  TokenWords words;
  std::uint16_t* topics;
  Index first_token;
  Slot* slots;
  int slots_per_warp;
  int row_length;
  Parked* parked;  // for each of the documents

  bool operator==(const SamplerTask&) const = default;
};

/// What a lane prepares for its token.
struct Prepared {
  int row = 0;
  int topic = 0;
  float own_weight = 0;
  float prior_mass = 0;  // with that weight
  float uniform = 0;
};

/// Draws the token that lane `turn` has prepared. `mass` is what all topics weigh together.
__device__ __forceinline__ int draw_topic(const SamplerTask& task, const Prepared& mine, int turn,
                                          TopicColumn& column, float& mass) {
  const auto its = [turn](auto value) { return __shfl_sync(all_lanes, value, turn); };
  const Index row = Index{its(mine.row)} * task.row_length;
  const float* weights = task.tables.weights + row;
  const int old = its(mine.topic);
  const float own_weight = its(mine.own_weight);
  // An empty slot loads the token's own weight, which is at hand, so that no load is behind a branch.
  const auto mass_of = [&](const Slot& slot) {
    const float weight = __ldg(weights + (slot.count > 0 ? slot.topic : old));
    return slot.count * (slot.topic == old ? own_weight : weight);
  };
  float masses[TopicColumn::near_rows];
  float sum = 0;
  column.for_each_near([&](Slot& slot, int place) {
    slot.count -= slot.topic == old ? 1.0F : 0.0F;
    sum += masses[place] = mass_of(slot);
  });
  column.for_each_far([&](Slot& slot) {
    if (slot.topic == old) slot.count -= 1;
    sum += mass_of(slot);
  });
  const float running = warp_running_sum(sum, sampler_lane());
  const float document_mass = __shfl_sync(all_lanes, running, warp_lanes - 1);
  mass = document_mass + its(mine.prior_mass);
  float u = its(mine.uniform) * mass;

  if (const int lane = first_lane_that(running > u && sum > 0); lane >= 0) {
    // The last slot with any mass that starts at or before u, or the first if rounding leaves none.
    int drawn = -1;
    u -= running - sum;
    const auto offer = [&](const Slot& slot, float its_mass) {
      if (its_mass > 0 && (u >= 0 || drawn < 0)) drawn = slot.topic;
      u -= its_mass;
    };
    column.for_each_near([&](const Slot& slot, int place) { offer(slot, masses[place]); });
    if (lane == sampler_lane()) {
      if (u >= 0 || drawn < 0) column.for_each_far([&](const Slot& slot) { offer(slot, mass_of(slot)); });
      column.for_each([&](Slot& slot) {
        if (slot.topic == drawn) slot.count += 1;
      });
    }
    return __shfl_sync(all_lanes, drawn, lane);
  }

  // The token's own topic comes first, and is then skipped among the others.
  const float* alpha = task.sweep.alpha;
  int drawn = old;
  u -= document_mass + alpha[old] * own_weight;
  if (u >= 0) {
    const float* sums = task.tables.prior_sums + row;
    const float own_mass = alpha[old] * weights[old];
    drawn = search_sums(sums, static_cast<int>(task.sweep.frozen.topics),
                        u >= sums[old] - own_mass ? u + own_mass : u);
    if (drawn < 0 || alpha[drawn] == 0) drawn = old;  // by rounding
  }
  column.add(drawn, 1);
  return drawn;
}

/// For the whole warp.
__device__ __forceinline__ void count_topics(const std::uint16_t* topics, int length, TopicColumn& column) {
  for (int start = 0; start < length; start += warp_lanes) {
    const int topic = start + sampler_lane() < length ? topics[start + sampler_lane()] : -1;
    // Each distinct topic takes one turn.
    for (unsigned left = __ballot_sync(all_lanes, topic >= 0); left != 0;) {
      const int next = __shfl_sync(all_lanes, topic, __ffs(static_cast<int>(left)) - 1);
      const unsigned alike = __ballot_sync(all_lanes, topic == next);
      column.add(next, static_cast<float>(__popc(alike)));
      left &= ~alike;
    }
  }
}

/// The first token from `start` on whose word is `word` or a later one. For the whole warp.
__device__ int first_token_of(Index word, TokenWords words, int start, int length) {
  for (;; start += warp_lanes) {
    const int token = start + sampler_lane();
    if (const int lane = first_lane_that(token >= length || words[token] >= word); lane >= 0)
      return start + lane;
  }
}

/// A block's changes to the topics' totals. All warps add to these, which in global memory would be a few
/// lines; so the first are summed in shared memory, and where there are more the lines are many.
class TopicGains {
 public:
  static constexpr int most_shared = 8192;  // 32 KiB, for each of a multiprocessor's blocks
  static std::size_t shared_bytes(Index topics) { return std::min<Index>(topics, most_shared) * sizeof(int); }

  /// For the whole block, as is `finish`.
  __device__ explicit TopicGains(const WordCounts& counts) : counts_(counts) {
    for_each_shared([](int k) { dynamic_shared<int>()[k] = 0; });
    __syncthreads();
  }
  __device__ void add(int topic, int tokens) const {
    if (topic < most_shared) {
      atomicAdd(dynamic_shared<int>() + topic, tokens);
    } else {
      add_integer(counts_.totals() + topic, tokens);
    }
  }
  __device__ void finish() const {
    __syncthreads();
    for_each_shared([this](int k) { add_integer(counts_.totals() + k, dynamic_shared<int>()[k]); });
  }

 private:
  template <class Work>
  __device__ void for_each_shared(const Work& work) const {
    for (auto k = static_cast<int>(threadIdx.x); k < counts_.topics && k < most_shared; k += sampler_threads)
      work(k);
  }

  const WordCounts& counts_;
};

template <bool in_blocks>
__global__ void __launch_bounds__(sampler_threads, sampler_blocks)
    resample_documents(const SamplerTask task, const PerSweep numbers) {
  const Sweep& sweep = task.sweep;
  const int lane = sampler_lane();
  const auto topics = static_cast<int>(sweep.frozen.topics);
  const TopicGains gains(sweep.own);

  long long logs = 0;
  for (Index place = sampler_warp(); place < task.documents.size(); place += all_sampler_warps()) {
    const Index first = task.offsets[task.documents[place]];
    auto end = static_cast<int>(task.offsets[task.documents[place] + 1] - first);
    int start = 0;
    TopicColumn column{task.slots + sampler_warp() * task.slots_per_warp + lane};
    const auto parked_slot = [&](int row) -> Slot& {
      return column.more[(row - TopicColumn::near_rows) * warp_lanes];
    };
    if constexpr (in_blocks)
      column.more = task.slots + task.parked[place].first_slot + TopicColumn::near_rows * warp_lanes + lane;
    if (in_blocks && sweep.first_word > 0) {
      start = task.parked[place].drawn;
      column.rows = task.parked[place].rows;
      column.for_each_near([&](Slot& slot, int row) { slot = parked_slot(row); });
    } else {
      count_topics(task.topics + first, end, column);
    }
    if constexpr (in_blocks) end = first_token_of(sweep.last_word(), task.words + first, start, end);

    for (; start < end; start += warp_lanes) {
      const int turns = min(end - start, warp_lanes);
      const Index token = first + start + lane;
      Prepared mine;
      if (lane < turns) {
        const std::int32_t word = task.words[token];
        mine = {in_blocks ? static_cast<int>(word - sweep.first_word) : word, task.topics[token]};
        const Index row = Index{mine.row} * task.row_length;
        const float weight = task.tables.weights[row + mine.topic];
        const float alpha = sweep.alpha[mine.topic];
        mine.own_weight = task.tables.totals[mine.topic].without_one(weight);
        mine.prior_mass =
            fmaxf(task.tables.prior_sums[row + topics - 1] - alpha * weight, 0) + alpha * mine.own_weight;
        mine.uniform =
            token_uniform(numbers.get().key, static_cast<std::uint32_t>(task.first_token + token), word);
      }
      int now = mine.topic;
      for (int turn = 0; turn < turns; ++turn) {
        float mass = 0;
        const int drawn = draw_topic(task, mine, turn, column, mass);
        if (lane == turn) {
          now = drawn;
          mine.prior_mass = mass;
        }
      }
      if (lane < turns) logs += rough_log2(__float_as_uint(mine.prior_mass));
      if (now == mine.topic) continue;
      task.topics[token] = static_cast<std::uint16_t>(now);
      atomicAdd(sweep.own.row(mine.row) + mine.topic, -1);
      atomicAdd(sweep.own.row(mine.row) + now, 1);
      gains.add(mine.topic, -1);
      gains.add(now, 1);
    }

    if (in_blocks && sweep.last_word() < sweep.prior.terms) {
      column.for_each_near([&](const Slot& slot, int row) { parked_slot(row) = slot; });
      __syncwarp();  // every lane has read them
      if (lane == 0) {
        task.parked[place].drawn = end;
        task.parked[place].rows = column.rows;
      }
      continue;
    }
    std::int64_t* uses = numbers.get().uses;
    if (uses == nullptr) continue;
    column.for_each([&](const Slot& slot) {
      if (slot.count > 0)
        add_fixed_point(uses + slot.topic, use_scale * expected_uses(sweep.alpha[slot.topic], slot.count));
    });
  }

  for (int gap = warp_lanes / 2; gap > 0; gap /= 2) logs += __shfl_xor_sync(all_lanes, logs, gap);
  if (lane == 0) add_integer(sweep.log_normalisers, logs);
  gains.finish();
}

__global__ void __launch_bounds__(sampler_threads)
    count_tokens(View<const std::int32_t> documents, TokenView tokens, const WordCounts counts,
                 Index first_word) {
  const TopicGains gains(counts);
  for (Index place = sampler_warp(); place < documents.size(); place += all_sampler_warps()) {
    const Index end = tokens.offsets[documents[place] + 1];
    for (Index token = tokens.offsets[documents[place]] + sampler_lane(); token < end; token += warp_lanes) {
      const Index row = tokens.words[token] - first_word;
      if (row >= counts.terms) break;
      if (row < 0) continue;
      atomicAdd(counts.row(row) + tokens.topics[token], 1);
      gains.add(tokens.topics[token], 1);
    }
  }
  gains.finish();
}

__global__ void __launch_bounds__(sampler_threads)
    average_counts(WordCounts counts, const float* rates, View<float, 2> mass) {
  for (Index word = sampler_warp(); word < counts.terms; word += all_sampler_warps()) {
    for (int k = sampler_lane(); k < counts.topics; k += warp_lanes) {
      const float now = (1 - rates[k]) * mass[word][k] + rates[k] * static_cast<float>(counts.row(word)[k]);
      mass[word][k] = now < least_weight ? 0 : now;
    }
  }
}

__global__ void __launch_bounds__(sampler_threads)
    sum_word_uses(WordCounts counts, Topics prior, float* uses) {
  for (Index word = sampler_warp(); word < counts.terms; word += all_sampler_warps()) {
    float sum = 0;
    for (int k = sampler_lane(); k < counts.topics; k += warp_lanes)
      sum += expected_uses(prior.eta_of(word), static_cast<float>(counts.row(word)[k]));
    sum = warp_sum(sum);
    if (sampler_lane() == 0) uses[word] = sum;
  }
}

class CudaSampler final : public TopicSampler {
 public:
  CudaSampler(const Tokens& tokens, Index terms, Index topics, Device& device, int multiprocessors,
              cudaStream_t stream)
      : stream_(stream),
        terms_(terms),
        tokens_(tokens, terms, device, Index{sampler_blocks} * multiprocessors, stream),
        documents_(device),
        totals_(device, topics),
        weights_(device),
        prior_sums_(device),
        slots_(device),
        parked_(device),
        steps_(
            device, stream,
            [this](const SamplerTask& task, const PerSweep& numbers) { enqueue(task, numbers); },
            sweep_parts * most_replayed_blocks) {
    std::vector<std::int32_t> documents;
    std::vector<Parked> parked;
    Index longest = 1;
    for (int part = 0; part < sweep_parts; ++part) {
      Index slots = 0;
      for (const std::int32_t d : tokens.documents_of_part(part)) {
        documents.push_back(d);
        longest = std::max(longest, tokens.length(d));
        parked.push_back({slots});
        slots += std::max<Index>(round_up(std::min(tokens.length(d), topics), warp_lanes),
                                 TopicColumn::near_rows * warp_lanes);
      }
      parked_slots_ = std::max(parked_slots_, slots);
      part_ends_[part + 1] = std::ssize(documents);
    }
    device.write(documents_.resize_exactly(std::ssize(documents)).data, documents.data(),
                 documents.size() * sizeof(std::int32_t));
    device.write(parked_.resize_exactly(std::ssize(parked)).data, parked.data(),
                 parked.size() * sizeof(Parked));
    slots_per_warp_ = static_cast<int>(round_up(std::min(longest, topics), warp_lanes));
  }

  void set_topics(const Tokens& tokens) override { tokens_.set_topics(tokens); }
  void get_topics(Tokens& tokens) override { tokens_.get_topics(tokens); }
  std::vector<std::uint16_t> topics_of(Tokens& tokens, std::span<const Index> documents) override {
    return tokens_.topics_of(tokens, documents);
  }
  void draw_start(Tokens& /*tokens*/, std::uint64_t key, Index topics) override {
    tokens_.draw_start(key, topics);
  }
  void move_tokens(Tokens& /*tokens*/, const TokenMoves& moves) override { tokens_.move(moves); }

  void count(const WordCounts& counts, Index first_word) override {
    LaunchShape shape = for_warps(documents_.view().size());
    shape.shared_bytes = TopicGains::shared_bytes(counts.topics);
    launch("count the tokens", count_tokens, shape, documents_.view(), tokens_.view(), counts, first_word);
  }

  void as_one_step(const std::function<void()>& calls) override { steps_.hold(calls); }

  void resample(int part, const Sweep& sweep) override {
    if (!steps_.is_holding()) return as_one_step([&] { resample(part, sweep); });
    const View<const std::int32_t> documents =
        documents_.view().slice(part_ends_[part], part_ends_[part + 1] - part_ends_[part]);
    if (documents.size() == 0) return;
    const Index cells = sweep.frozen.terms * sweep.frozen.row_length();
    const WordTables tables{totals_.view().data, weights_.resize_exactly(cells).data,
                            prior_sums_.resize_exactly(cells).data};
    const bool in_blocks = sweep.frozen.terms < terms_;
    slots_.resize_exactly(in_blocks ? parked_slots_
                                    : Index{for_draws(documents_.view().size()).blocks.x} * sampler_warps *
                                          slots_per_warp_);
    const TokenView tokens = tokens_.view();
    SamplerTask task{sweep,
                     tables,
                     documents,
                     tokens.offsets.data,
                     tokens.words,
                     tokens.topics,
                     tokens.first_token,
                     slots_.view().data,
                     slots_per_warp_,
                     static_cast<int>(sweep.frozen.row_length()),
                     parked_.view().data + part_ends_[part]};
    const SweepNumbers numbers{std::exchange(task.sweep.key, 0), std::exchange(task.sweep.prior.eta, 0),
                               std::exchange(task.sweep.uses, nullptr)};
    steps_.submit(task, numbers);
  }

  void average(const WordCounts& counts, const float* rates, View<float, 2> mass) override {
    launch("average the counts", average_counts, for_warps(counts.terms), counts, rates, mass);
  }

  void word_uses(const WordCounts& counts, const Topics& prior, float* uses) override {
    launch("sum the words' uses", sum_word_uses, for_warps(counts.terms), counts, prior, uses);
  }

 private:
  LaunchShape for_warps(Index items) const { return tokens_.for_warps(items); }
  /// With very many topics and a very long document, fewer warps keep their slots within 512 MiB.
  LaunchShape for_draws(Index documents) const {
    return for_warps(std::min(documents, (Index{1} << 26) / slots_per_warp_));
  }

  void enqueue(const SamplerTask& task, const PerSweep& numbers) const {
    const WordCounts& frozen = task.sweep.frozen;
    launch("total the topics", total_topics,
           {static_cast<unsigned>(ceil_div(frozen.topics, sampler_threads)), sampler_threads, 0, stream_},
           task.sweep, task.tables, numbers);
    launch("weigh the counts", weigh_counts, for_warps(frozen.terms), task.sweep, task.tables, numbers);
    LaunchShape shape = for_draws(task.documents.size());
    shape.shared_bytes = TopicGains::shared_bytes(frozen.topics);
    launch("draw the tokens' topics",
           frozen.terms < terms_ ? resample_documents<true> : resample_documents<false>, shape, task,
           numbers);
  }

  cudaStream_t stream_;
  Index terms_;
  DeviceTokens tokens_;
  Buffer<std::int32_t> documents_;  // by part
  std::array<Index, sweep_parts + 1> part_ends_{};
  Buffer<TopicTotal> totals_;
  Buffer<float> weights_;
  Buffer<float> prior_sums_;
  Buffer<Slot> slots_;
  int slots_per_warp_ = 0;
  Buffer<Parked> parked_;   // as `documents_`
  Index parked_slots_ = 0;  // of the part that needs most
  StepQueue<SamplerTask, SweepNumbers> steps_;
};

}  // namespace

std::unique_ptr<TopicSampler> open_topic_sampler(const Tokens& tokens, Index terms, Index topics,
                                                 Device& device, int multiprocessors, cudaStream_t stream) {
  return std::make_unique<CudaSampler>(tokens, terms, topics, device, multiprocessors, stream);
}

}  // namespace infogeo::cuda
