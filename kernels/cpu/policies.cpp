#include "kernels/cpu/policies.hpp"

#include <vector>

#include "kernels/cpu/cells.hpp"

namespace infogeo::cpu {
namespace {

class CpuPolicyKernels final : public PolicyKernels {
 public:
  explicit CpuPolicyKernels(int threads) : threads_(threads) {}

  void play(const Rollout& rollout, const BuiltInWorld& world) override {
    const Index grain = ceil_div(rollout.items() + 1, Index{16} * threads_);
    parallel_for(threads_, rollout.items(), grain, [&](Index first, Index last, int /*thread*/) {
      std::vector<double> room(rollout.room());
      const auto play_in = [&](auto mine) {
        for (Index item = first; item < last; ++item) rollout.play(item, mine, {room.data()}, Soloist());
      };
      std::visit(play_in, world);
    });
  }

  void for_each_cell(Index items, const PolicyOperation& operation) override {
    std::visit([&](const auto& cell) { run_cells(threads_, items, cell); }, operation);
  }

 private:
  int threads_;
};

}  // namespace

std::unique_ptr<PolicyKernels> make_policy_kernels(int threads) {
  return std::make_unique<CpuPolicyKernels>(threads);
}

}  // namespace infogeo::cpu
