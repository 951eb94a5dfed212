#pragma once

// A sampler's tokens on the device, and what is done to them outside a sweep.

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/topics.cuh"

namespace infogeo::cuda {

constexpr int sampler_warps = 8;
constexpr int sampler_threads = sampler_warps * warp_lanes;

__device__ inline int sampler_lane() { return static_cast<int>(threadIdx.x % warp_lanes); }
__device__ inline Index sampler_warp() {
  return static_cast<Index>(blockIdx.x) * sampler_warps + threadIdx.x / warp_lanes;
}
__device__ inline Index all_sampler_warps() { return static_cast<Index>(gridDim.x) * sampler_warps; }

/// The tokens' words, in 16 bits each if the vocabulary allows it.
struct TokenWords {
  const std::uint16_t* halves;
  bool are_wide;

  __device__ std::int32_t operator[](Index i) const {
    return are_wide ? reinterpret_cast<const std::int32_t*>(halves)[i] : halves[i];
  }
  __device__ TokenWords operator+(Index tokens) const {
    return {halves + (are_wide ? 2 : 1) * tokens, are_wide};
  }
  bool operator==(const TokenWords&) const = default;
};

struct TokenView {
  View<const Index> offsets;
  TokenWords words;
  std::uint16_t* topics;
  Index first_token;  // in the corpus
};

/// Its calls are those of TopicSampler.
class DeviceTokens {
 public:
  DeviceTokens(const Tokens& tokens, Index terms, Device& device, Index most_blocks, cudaStream_t stream);

  TokenView view() const {
    return {offsets_.view(), {words_.view().data, are_wide_}, topics_.view().data, first_token_};
  }
  /// No more blocks than run at once, whose warps take the items in turn.
  LaunchShape for_warps(Index items) const {
    return {static_cast<unsigned>(std::clamp<Index>(ceil_div(items, sampler_warps), 1, most_blocks_)),
            sampler_threads, 0, stream_};
  }

  void set_topics(const Tokens& tokens) const {
    device_.write(topics_.view().data, tokens.topics.data(), topics_.view().bytes());
  }
  void get_topics(Tokens& tokens) const {
    device_.read(tokens.topics.data(), topics_.view().data, topics_.view().bytes());
  }
  std::vector<std::uint16_t> topics_of(const Tokens& tokens, std::span<const Index> documents) const;
  void draw_start(std::uint64_t key, Index topics) const;
  void move(const TokenMoves& moves) const;

 private:
  Device& device_;
  Index most_blocks_;
  cudaStream_t stream_;
  Index first_token_;
  Buffer<Index> offsets_;
  bool are_wide_;
  Buffer<std::uint16_t> words_;
  Buffer<std::uint16_t> topics_;
};

}  // namespace infogeo::cuda
