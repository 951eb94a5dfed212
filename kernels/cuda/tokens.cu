// A warp takes a document, with lanes across its tokens. All three passes are bound by memory, at the
// occupancy of the sweep.

#include "kernels/cuda/tokens.cuh"

namespace infogeo::cuda {
namespace {

__global__ void __launch_bounds__(sampler_threads)
    draw_first_topics(TokenView tokens, std::uint64_t key, Index topics) {
  const Index count = tokens.offsets[tokens.offsets.size() - 1];
  for (Index i = sampler_warp() * warp_lanes + sampler_lane(); i < count;
       i += all_sampler_warps() * warp_lanes)
    tokens.topics[i] = first_topic(key, tokens.first_token + i, tokens.words[i], topics);
}

struct Excerpt {
  Index document;
  Index place;  // of its first topic in the copy
};

__global__ void __launch_bounds__(sampler_threads)
    copy_topics(TokenView tokens, View<const Excerpt> excerpts, std::uint16_t* copy) {
  for (Index e = sampler_warp(); e < excerpts.size(); e += all_sampler_warps()) {
    const Index first = tokens.offsets[excerpts[e].document];
    const Index length = tokens.offsets[excerpts[e].document + 1] - first;
    for (Index i = sampler_lane(); i < length; i += warp_lanes)
      copy[excerpts[e].place + i] = tokens.topics[first + i];
  }
}

/// `all_sums` has a row for each warp, of which a document touches only its own splits.
__global__ void __launch_bounds__(sampler_threads)
    move_documents(TokenView tokens, TokenMoves moves, std::int64_t* all_sums) {
  std::int64_t* sums = all_sums + sampler_warp() * moves.splits.size();
  for (Index d = sampler_warp(); d + 1 < tokens.offsets.size(); d += all_sampler_warps()) {
    const TokenWords words = tokens.words + tokens.offsets[d];
    std::uint16_t* topics = tokens.topics + tokens.offsets[d];
    const auto for_each_token = [&](const auto& work) {
      for (Index i = sampler_lane(); i < tokens.offsets[d + 1] - tokens.offsets[d]; i += warp_lanes)
        work(i, moves.fates[topics[i]].split);
      __syncwarp();
    };
    for_each_token([&](Index /*i*/, int s) {
      if (s >= 0) sums[s] = moves.splits[s].prior_log_odds;
    });
    for_each_token([&](Index i, int s) {
      if (s >= 0) add_integer(sums + s, moves.log_odds(moves.splits[s], words, topics, i));
    });
    for_each_token([&](Index i, int /*s*/) { topics[i] = moves.new_topic(topics[i], sums); });
  }
}

/// Through a ring of pinned buffers, so that one piece is narrowed while the last one travels.
template <class Word>
void upload_words(std::span<const std::int32_t> words, void* to, Device& device) {
  constexpr Index piece = Index{1} << 21;
  Upload<Word> upload(device);
  for (Index first = 0; first < std::ssize(words); first += piece) {
    const std::span<Word> staged = upload.stage(std::min(piece, std::ssize(words) - first));
    std::transform(&words[first], &words[first] + staged.size(), staged.begin(),
                   [](std::int32_t word) { return static_cast<Word>(word); });
    device.copy(static_cast<Word*>(to) + first, upload.send().data, staged.size_bytes());
  }
  device.synchronize();
}

}  // namespace

DeviceTokens::DeviceTokens(const Tokens& tokens, Index terms, Device& device, Index most_blocks,
                           cudaStream_t stream)
    : device_(device),
      most_blocks_(most_blocks),
      stream_(stream),
      first_token_(tokens.first_token),
      offsets_(device, tokens.offsets),
      are_wide_(terms > Index{1} << 16),
      words_(device, (are_wide_ ? 2 : 1) * std::ssize(tokens.words)),
      topics_(device, std::ssize(tokens.words)) {
  (are_wide_ ? upload_words<std::int32_t> : upload_words<std::uint16_t>)(tokens.words, words_.view().data,
                                                                         device);
}

std::vector<std::uint16_t> DeviceTokens::topics_of(const Tokens& tokens,
                                                   std::span<const Index> documents) const {
  std::vector<Excerpt> excerpts;
  Index length = 0;
  for (const Index d : documents) excerpts.push_back({d, std::exchange(length, length + tokens.length(d))});
  if (length == 0) return {};
  const Buffer<Excerpt> sent(device_, excerpts);
  const Buffer<std::uint16_t> copy(device_, length);
  launch("copy a sample's topics", copy_topics, for_warps(std::ssize(excerpts)), view(), sent.view(),
         copy.view().data);
  return copy.to_host();
}

void DeviceTokens::draw_start(std::uint64_t key, Index topics) const {
  launch("draw the first topics", draw_first_topics, for_warps(ceil_div(topics_.view().size(), warp_lanes)),
         view(), key, topics);
}

void DeviceTokens::move(const TokenMoves& moves) const {
  constexpr Index most_sums = Index{1} << 24;
  const LaunchShape shape =
      for_warps(std::min(offsets_.view().size() - 1, most_sums / (moves.splits.size() + 1)));
  const Buffer<std::int64_t> sums(device_, Index{shape.blocks.x} * sampler_warps * moves.splits.size());
  launch("move the tokens", move_documents, shape, view(), moves, sums.view().data);
  device_.synchronize();
}

}  // namespace infogeo::cuda
