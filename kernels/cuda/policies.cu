// Whole episodes in one launch, with the environment in registers.
//
// A step is a chain of f64 latencies, so the rate grows with the episodes until the GPU is full. A narrow
// policy takes a thread an episode, whose activations are interleaved so that a warp's accesses coalesce. A
// wider one takes a warp, with a unit in each lane. Either way a unit's sum runs in one order, and the
// weights come from the first cache. A logged step writes 8 bytes for each observation, action and reward.

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/policies.cuh"

namespace infogeo::cuda {
namespace {

constexpr int episode_threads = 64;  // small blocks spread few episodes over many multiprocessors
constexpr int widest_for_a_thread = 8;
constexpr Index most_episode_threads = Index{1} << 18;
constexpr Index most_episode_room = Index{1} << 24;

struct WarpEnsemble {
  static constexpr int count = warp_lanes;
  __device__ static int first() { return static_cast<int>(threadIdx.x % warp_lanes); }
  __device__ static void meet() { __syncwarp(); }
};

template <class World, class Lanes>
__global__ void __launch_bounds__(episode_threads, 1)
    play_episodes(Rollout rollout, World world, double* scratch, Index players) {
  const Index player = (Index{blockIdx.x} * episode_threads + threadIdx.x) / Lanes::count;
  if (player >= players) return;
  const worlds::Numbers room = Lanes::count == 1 ? worlds::Numbers{scratch + player, players}
                                                 : worlds::Numbers{scratch + player * rollout.room()};
  for (Index item = player; item < rollout.items(); item += players) rollout.play(item, world, room, Lanes());
}

class CudaPolicyKernels final : public PolicyKernels {
 public:
  CudaPolicyKernels(Device& device, cudaStream_t stream) : stream_(stream), scratch_(device) {}

  void play(const Rollout& rollout, const BuiltInWorld& world) override {
    if (rollout.items() == 0) return;
    const auto play_in = [&](const auto& chosen) {
      if (rollout.actor.widest <= widest_for_a_thread) return this->start(rollout, chosen, Soloist());
      this->start(rollout, chosen, WarpEnsemble());
    };
    std::visit(play_in, world);
  }

  void for_each_cell(Index items, const PolicyOperation& operation) override {
    std::visit([&](const auto& cell) { launch_cells(stream_, items, cell); }, operation);
  }

 private:
  template <class World, class Lanes>
  void start(const Rollout& rollout, const World& world, Lanes /*lanes*/) {
    const Index players =
        std::min({rollout.items(), most_episode_threads / Lanes::count, most_episode_room / rollout.room()});
    const auto blocks = static_cast<unsigned>(ceil_div(players * Lanes::count, episode_threads));
    launch("play episodes", play_episodes<World, Lanes>, {blocks, episode_threads, 0, stream_}, rollout,
           world, scratch_.resize(players * rollout.room()).data, players);
  }

  cudaStream_t stream_;
  Buffer<double> scratch_;
};

}  // namespace

std::unique_ptr<PolicyKernels> make_policy_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<CudaPolicyKernels>(device, stream);
}

}  // namespace infogeo::cuda
