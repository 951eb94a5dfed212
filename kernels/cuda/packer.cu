// Packs a batch from a shard that lies on the GPU. The host sends 24 bytes a document and gets back a bit a
// word of the vocabulary.
//
// A warp copies a document: 16 bytes an entry, bound by memory. The kernels run on the input stream, whose
// priority puts their small blocks (128 threads, at most 40 registers, no shared memory) in among those of
// the E-step before.

#include <algorithm>

#include "kernels/cuda/device.cuh"
#include "kernels/cuda/ring.cuh"

namespace infogeo::cuda {
namespace {

constexpr int packing_threads = 4 * warp_lanes;
constexpr Index documents_per_block = 16;

struct Source {
  const std::int32_t* words;
  const std::int32_t* counts;
};

/// `seen` has a byte a word: every writer stores the same, so no atomic is needed on the frequent words.
__global__ void __launch_bounds__(packing_threads, 12)
    gather_documents(View<const Source> sources, const Index* offsets, std::int32_t* words,
                     std::int32_t* counts, std::uint8_t* seen, unsigned long long* tokens) {
  const auto lane = static_cast<int>(threadIdx.x % warp_lanes);
  const Index first = blockIdx.x * documents_per_block;
  const Index last =
      first + documents_per_block < sources.size() ? first + documents_per_block : sources.size();
  unsigned long long sum = 0;
  for (Index d = first + threadIdx.x / warp_lanes; d < last; d += packing_threads / warp_lanes) {
    const Source source = sources[d];
    const Index start = offsets[d];
    const auto entries = static_cast<int>(offsets[d + 1] - start);
#pragma unroll 1
    for (int i = lane; i < entries; i += warp_lanes) {
      const std::int32_t word = __ldg(source.words + i);
      const std::int32_t count = __ldg(source.counts + i);
      words[start + i] = word;
      counts[start + i] = count;
      if (seen[word] == 0) seen[word] = 1;
      sum += count;
    }
  }
  for (int offset = warp_lanes / 2; offset > 0; offset /= 2) sum += __shfl_xor_sync(all_lanes, sum, offset);
  if (lane == 0 && sum != 0) atomicAdd(tokens, sum);
}

/// A thread turns 64 bytes of `seen` into 64 bits, and clears them for the next batch.
__global__ void __launch_bounds__(packing_threads)
    collect_marks(std::uint64_t* seen, View<std::uint64_t> marks) {
  const Index group = static_cast<Index>(blockIdx.x) * packing_threads + threadIdx.x;
  if (group >= marks.size()) return;
  std::uint64_t bits = 0;
#pragma unroll
  for (unsigned i = 0; i < 8; ++i) {
    // The product carries the low bit of each of eight bytes into the top byte.
    bits |= (seen[8 * group + i] * 0x0102040810204080U >> 56U) << (8 * i);
    seen[8 * group + i] = 0;
  }
  marks[group] = bits;
}

class CudaPacker final : public BatchPacker {
 public:
  CudaPacker(Device& device, Index terms, cudaStream_t compute, cudaStream_t input)
      : input_(input),
        groups_(ceil_div(terms, 64)),
        ring_(device, compute),
        seen_(device, 8 * groups_),
        findings_(device) {
    findings_.resize((groups_ + 1) * sizeof(std::uint64_t));
    check(cudaMemsetAsync(seen_.view().data, 0, seen_.view().bytes(), input_), "clear a buffer");
  }

  void start(std::span<const Document> documents) override {
    packed_.wait();  // in case nobody took the last batch
    Slot& slot = ring_.advance();
    const Index count = std::ssize(documents);
    slot.plan.resize((count + 1) * sizeof(Index) + count * sizeof(Source));
    auto* offsets = slot.plan.on_host<Index>();
    auto* sources = reinterpret_cast<Source*>(offsets + count + 1);
    offsets[0] = 0;
    for (Index d = 0; d < count; ++d) {
      offsets[d + 1] = offsets[d] + documents[d].size();
      sources[d] = {documents[d].words.data(), documents[d].counts.data()};
    }
    const View<std::int32_t> words = slot.entries.resize(2 * offsets[count]).slice(0, offsets[count]);
    const View<std::int32_t> counts = slot.entries.view().slice(words.size(), words.size());
    const Index* sent = slot.plan.on_device<Index>();
    batch_ = {{sent, {count + 1}}, words, counts, offsets};

    slot.plan.upload(input_);
    const View<std::uint64_t> marks{findings_.on_device<std::uint64_t>(), {groups_}};
    auto* tokens = findings_.on_device<unsigned long long>() + groups_;
    check(cudaMemsetAsync(tokens, 0, sizeof *tokens, input_), "clear a buffer");
    if (count > 0) {
      launch("gather a batch", gather_documents, shape(ceil_div(count, documents_per_block)),
             View<const Source>{reinterpret_cast<const Source*>(sent + count + 1), {count}}, sent, words.data,
             counts.data, reinterpret_cast<std::uint8_t*>(seen_.view().data), tokens);
    }
    launch("mark a batch's words", collect_marks, shape(ceil_div(groups_, packing_threads)),
           seen_.view().data, marks);
    findings_.download(input_);
    packed_.record(input_);
  }

  PackedBatch finish() override {
    packed_.wait();
    auto* findings = findings_.on_host<std::uint64_t>();
    return {batch_, static_cast<Index>(findings[groups_]), {findings, static_cast<std::size_t>(groups_)}};
  }

 private:
  struct Slot {
    explicit Slot(Device& device) : plan(device), entries(device) {}

    MirroredBytes plan;            // the offsets, then the sources
    Buffer<std::int32_t> entries;  // the words, then the counts
  };

  LaunchShape shape(Index blocks) const {
    return {static_cast<unsigned>(blocks), packing_threads, 0, input_};
  }

  cudaStream_t input_;
  Index groups_;  // of 64 words
  Ring<Slot> ring_;
  Buffer<std::uint64_t> seen_;
  MirroredBytes findings_;  // the marks, then the tokens
  Event packed_;
  Documents batch_{};
};

}  // namespace

std::unique_ptr<BatchPacker> make_packer(Device& device, Index terms, cudaStream_t compute,
                                         cudaStream_t input) {
  return std::make_unique<CudaPacker>(device, terms, compute, input);
}

}  // namespace infogeo::cuda
