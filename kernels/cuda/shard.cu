// A shard that lies on the GPU. For a batch the host sends nothing, and gets back a bit a word of the
// vocabulary.
//
// Once an epoch, a thread shuffles each block, and two kernels sum the documents' lengths in the new order:
// about 70 bytes a document in all. So a batch is a run of places whose offsets are known, and a warp copies
// each of its documents: 12 or 16 bytes an entry, bound by memory. The kernels run on the input stream, whose
// priority puts their small blocks (128 threads, at most 40 registers, no shared memory) in among those of
// the E-step before.

#include <algorithm>

#include "kernels/core/random.hpp"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/reduce.cuh"
#include "kernels/cuda/ring.cuh"

namespace infogeo::cuda {
namespace {

constexpr int packing_warps = 4;
constexpr int packing_threads = packing_warps * warp_lanes;
constexpr Index documents_per_block = 16;
constexpr Index most_runs = 4096;

struct ShardArrays {
  EntryCode code;
  const std::uint32_t* coded;
  const Index* offsets;      // [documents + 1], as they were appended
  View<std::int32_t> order;  // the document at each place
  Index* starts;             // [documents + 1]: the entries before each place

  __device__ Index length_at(Index place) const { return offsets[order[place] + 1] - offsets[order[place]]; }
};

struct BatchArrays {
  Index* offsets;
  View<std::int32_t> words;  // all the room that there is
  std::int32_t* counts;
  std::uint8_t* seen;  // a byte a word: every writer stores the same, so frequent words need no atomic
  std::uint8_t* seen_in_head;
  Index* entries;
  unsigned long long* tokens;
};

__device__ int packing_lane() { return static_cast<int>(threadIdx.x % warp_lanes); }
__device__ Index packing_thread() { return static_cast<Index>(blockIdx.x) * packing_threads + threadIdx.x; }

/// Every lane gets it.
__device__ Index total_over_lanes(Index value) {
  return __shfl_sync(all_lanes, warp_running_sum(value, packing_lane()), warp_lanes - 1);
}

/// Every `stride`-th place.
struct Turns {
  std::int32_t* first;
  Index stride;
  Index count;

  constexpr Index size() const { return count; }
  constexpr std::int32_t& operator[](Index turn) const { return first[turn * stride]; }
};

__global__ void __launch_bounds__(packing_threads)
    shuffle_blocks(View<const ShuffledBlock> blocks, Index stride, std::uint64_t seed, std::uint32_t epoch,
                   std::int32_t* order) {
  if (packing_thread() >= blocks.size()) return;
  const ShuffledBlock block = blocks[packing_thread()];
  const Turns turns{order + block.first_place, stride, block.size};
  for (std::int32_t turn = 0; turn < block.size; ++turn) turns[turn] = block.first + turn;
  shuffle(turns, Random(seed, RandomUse::order_in_block, block.stream, epoch));
}

/// A warp takes a run of places, whose length is a multiple of its lanes.
__global__ void __launch_bounds__(packing_threads)
    measure_runs(ShardArrays shard, Index length, View<Index> run_entries) {
  const Index run = packing_thread() / warp_lanes;
  if (run >= run_entries.size()) return;
  Index sum = 0;
  for (Index place = run * length + packing_lane(); place < (run + 1) * length && place < shard.order.size();
       place += warp_lanes)
    sum += shard.length_at(place);
  sum = total_over_lanes(sum);
  if (packing_lane() == 0) run_entries[run] = sum;
}

__global__ void __launch_bounds__(packing_threads)
    find_starts(ShardArrays shard, Index length, View<const Index> run_entries) {
  const Index run = packing_thread() / warp_lanes;
  if (run >= run_entries.size()) return;
  Index before = 0;
  for (Index earlier = packing_lane(); earlier < run; earlier += warp_lanes) before += run_entries[earlier];
  before = total_over_lanes(before);
  if (packing_thread() == 0) shard.starts[0] = 0;
  for (Index place = run * length + packing_lane(); place < (run + 1) * length; place += warp_lanes) {
    const bool exists = place < shard.order.size();
    const Index end = before + warp_running_sum(exists ? shard.length_at(place) : 0, packing_lane());
    if (exists) shard.starts[place + 1] = end;
    before = __shfl_sync(all_lanes, end, warp_lanes - 1);
  }
}

/// If the batch has too little room, it only says how much it needs.
__global__ void __launch_bounds__(packing_threads, 12)
    gather_documents(ShardArrays shard, Range places, BatchArrays batch) {
  const Index origin = shard.starts[places.first];
  const Index entries = shard.starts[places.last] - origin;
  if (packing_thread() == 0) *batch.entries = batch.offsets[places.last - places.first] = entries;
  if (entries > batch.words.size()) return;
  const Index first = places.first + blockIdx.x * documents_per_block;
  const Index last = first + documents_per_block < places.last ? first + documents_per_block : places.last;
  Index tokens = 0;
  for (Index place = first + threadIdx.x / warp_lanes; place < last; place += packing_warps) {
    const Index source = shard.offsets[shard.order[place]];
    const Index start = shard.starts[place] - origin;
    const auto length = static_cast<int>(shard.starts[place + 1] - shard.starts[place]);
    if (packing_lane() == 0) batch.offsets[place - places.first] = start;
    std::uint8_t* seen =
        place - places.first < head_of_batch(places.last - places.first) ? batch.seen_in_head : batch.seen;
#pragma unroll 1
    for (int i = packing_lane(); i < length; i += warp_lanes) {
      const auto [word, count] = shard.code.decode(shard.coded, source + i);
      batch.words[start + i] = static_cast<std::int32_t>(word);
      batch.counts[start + i] = static_cast<std::int32_t>(count);
      if (seen[word] == 0) seen[word] = 1;
      tokens += count;
    }
  }
  tokens = total_over_lanes(tokens);
  if (packing_lane() == 0 && tokens != 0) atomicAdd(batch.tokens, static_cast<unsigned long long>(tokens));
}

/// Turns 64 bytes into 64 bits, and clears them for the next batch.
__device__ std::uint64_t take_marks(std::uint64_t* seen) {
  std::uint64_t bits = 0;
#pragma unroll
  for (unsigned i = 0; i < 8; ++i) {
    // The product carries the low bit of each of eight bytes into the top byte.
    bits |= (seen[i] * 0x0102040810204080U >> 56U) << (8 * i);
    seen[i] = 0;
  }
  return bits;
}

/// Those of the head follow those of the batch, in both arrays.
__global__ void __launch_bounds__(packing_threads)
    collect_marks(std::uint64_t* seen, Index groups, bool has_head, std::uint64_t* marks) {
  const Index group = packing_thread();
  if (group >= groups) return;
  std::uint64_t in_head = 0;
  if (has_head) marks[groups + group] = in_head = take_marks(seen + 8 * (groups + group));
  marks[group] = in_head | take_marks(seen + 8 * group);
}

class CudaShard final : public GpuShard {
 public:
  CudaShard(Device& device, const ShardShape& shape, cudaStream_t compute, cudaStream_t input)
      : device_(device),
        input_(input),
        code_(shape.code),
        groups_(ceil_div(shape.terms, 64)),
        coded_(device, code_.cells() * shape.entries),
        offsets_(device, shape.documents + 1),
        order_(device, shape.documents),
        starts_(device, shape.documents + 1),
        run_entries_(device, most_runs),
        staging_(device),
        ring_(device, compute),
        seen_(device, 2 * 8 * groups_),
        findings_(device) {
    findings_.resize((2 + 2 * groups_) * sizeof(std::uint64_t));
    check(cudaMemsetAsync(seen_.view().data, 0, seen_.view().bytes(), input_), "clear a buffer");
  }

  void append(std::span<const Index> offsets, const std::uint32_t* coded) override {
    staging_.resize(offsets.size_bytes());
    std::ranges::transform(offsets, staging_.on_host<Index>(),
                           [this](Index offset) { return entries_ + offset; });
    device_.write(offsets_.view().data + documents_, staging_.on_host<Index>(), offsets.size_bytes());
    device_.write(coded_.view().data + code_.cells() * entries_, coded,
                  code_.cells() * offsets.back() * sizeof *coded);
    documents_ += std::ssize(offsets) - 1;
    entries_ += offsets.back();
  }

  void shuffle(const EpochOrder& order) override {
    done_.wait();  // the last order may still be in transit
    staging_.resize(order.blocks.size_bytes());
    std::ranges::copy(order.blocks, staging_.on_host<ShuffledBlock>());
    staging_.upload(input_);
    const View<const ShuffledBlock> blocks{staging_.on_device<ShuffledBlock>(), {std::ssize(order.blocks)}};
    launch("shuffle the documents", shuffle_blocks, for_threads(blocks.size()), blocks, order.stride,
           order.seed, order.epoch, order_.view().data);
    const Index length = round_up(documents_ / most_runs + 1, warp_lanes);
    const View<Index> runs = run_entries_.resize(documents_ / length + 1);
    const LaunchShape shape = for_threads(runs.size() * warp_lanes);
    launch("measure the documents", measure_runs, shape, arrays(), length, runs);
    launch("place the documents", find_starts, shape, arrays(), length, runs);
    done_.record(input_);
  }

  void start(Range places) override {
    ring_.advance().offsets.resize(places.size() + 1);
    places_ = places;
    gather(places.size() * entries_ / std::max<Index>(documents_, 1));
  }

  PackedBatch finish() override {
    auto* findings = findings_.on_host<std::uint64_t>();
    const Slot& slot = ring_.current();
    done_.wait();
    const auto entries = static_cast<Index>(findings[0]);
    if (entries > slot.words.view().size()) {
      gather(entries);
      done_.wait();
    }
    return {{slot.offsets.view(), slot.words.view().slice(0, entries), slot.counts.view().slice(0, entries)},
            static_cast<Index>(findings[1]),
            {findings + 2, static_cast<std::size_t>(groups_)},
            {findings + 2 + groups_, static_cast<std::size_t>(head_groups())}};
  }

 private:
  struct Slot {
    explicit Slot(Device& device) : offsets(device), words(device), counts(device) {}

    Buffer<Index> offsets;
    Buffer<std::int32_t> words;
    Buffer<std::int32_t> counts;
  };

  ShardArrays arrays() const {
    return {code_, coded_.view().data, offsets_.view().data, order_.view(), starts_.view().data};
  }

  Index head_groups() const { return head_of_batch(places_.size()) > 0 ? groups_ : 0; }

  /// With room for at least so many entries.
  void gather(Index entries) {
    Slot& slot = ring_.current();
    if (entries > room_) room_ = with_headroom(entries);
    findings_.resize((2 + groups_ + head_groups()) * sizeof(std::uint64_t));
    auto* seen = reinterpret_cast<std::uint8_t*>(seen_.view().data);
    const BatchArrays batch{slot.offsets.view().data,
                            slot.words.resize_exactly(room_),
                            slot.counts.resize_exactly(room_).data,
                            seen,
                            seen + 64 * groups_,
                            findings_.on_device<Index>(),
                            findings_.on_device<unsigned long long>() + 1};
    check(cudaMemsetAsync(batch.tokens, 0, sizeof *batch.tokens, input_), "clear a buffer");
    launch("gather a batch", gather_documents,
           for_threads(ceil_div(places_.size(), documents_per_block) * packing_threads), arrays(), places_,
           batch);
    launch("mark a batch's words", collect_marks, for_threads(groups_), seen_.view().data, groups_,
           head_groups() > 0, findings_.on_device<std::uint64_t>() + 2);
    findings_.download(input_);
    done_.record(input_);
  }

  LaunchShape for_threads(Index threads) const {
    return {static_cast<unsigned>(std::max<Index>(ceil_div(threads, packing_threads), 1)), packing_threads, 0,
            input_};
  }

  Device& device_;
  cudaStream_t input_;
  EntryCode code_;
  Index groups_;  // of 64 words
  Index documents_ = 0;
  Index entries_ = 0;
  Buffer<std::uint32_t> coded_;
  Buffer<Index> offsets_;
  Buffer<std::int32_t> order_;
  Buffer<Index> starts_;
  Buffer<Index> run_entries_;
  MirroredBytes staging_;  // of offsets, and then of each epoch's blocks

  Ring<Slot> ring_;
  Range places_;
  Index room_ = 0;  // for entries, in each slot
  Buffer<std::uint64_t> seen_;
  MirroredBytes findings_;  // the entries, the tokens, the marks and the head's marks
  Event done_;              // all that the input stream was given
};

}  // namespace

std::unique_ptr<GpuShard> make_shard(Device& device, const ShardShape& shape, cudaStream_t compute,
                                     cudaStream_t input) {
  return std::make_unique<CudaShard>(device, shape, compute, input);
}

}  // namespace infogeo::cuda
