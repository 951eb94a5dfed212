#include "kernels/cpu/evolution.hpp"

#include <algorithm>
#include <vector>

#include "kernels/core/parallel.hpp"
#include "kernels/evolution.hpp"

namespace infogeo::cpu {
namespace {

class CpuEvolutionKernels final : public EvolutionKernels {
 public:
  CpuEvolutionKernels(Device& device, int threads) : EvolutionKernels(device), threads_(threads) {}

  void draw(const Random& stream, Index first, View<double, 2> noise) override {
    in_pieces(noise.extents[0] * ceil_div(noise.extents[1], 4), 2048,
              [&](Index start, Index end) { draw_quads(stream, first, noise, {start, end}); });
  }

  void sort(View<const double> keys, double* sorted, std::int32_t* order) override {
    pairs_.clear();
    for (std::int32_t k = 0; k < keys.size(); ++k) pairs_.emplace_back(keys[k], k);
    std::ranges::sort(pairs_);
    for (Index k = 0; k < keys.size(); ++k) std::tie(sorted[k], order[k]) = pairs_[k];
  }

  void for_each_cell(Index items, const EvolutionOperation& operation) override {
    const auto run = [&](const auto& cell) {
      const Index columns = cell.columns();
      in_pieces(items * columns, columns == 1 ? 1 << 10 : 1 << 14, [&](Index start, Index end) {
        const auto mine = cell;  // a copy, which the results cannot alias
        for (Index item = start / columns; item * columns < end; ++item) {
          const Index last = std::min(columns, end - item * columns);
          for (Index column = std::max<Index>(start - item * columns, 0); column < last; ++column)
            mine(item, column);
        }
      });
    };
    std::visit(run, operation);
  }

 private:
  /// A small generation takes microseconds, so it is not handed to threads.
  template <class Body>
  void in_pieces(Index count, Index grain, const Body& body) const {
    if (threads_ == 1 || count <= grain) return body(0, count);
    parallel_for(threads_, count, grain, [&](Index start, Index end, int /*thread*/) { body(start, end); });
  }

  int threads_;
  std::vector<std::pair<double, std::int32_t>> pairs_;
};

}  // namespace

std::unique_ptr<EvolutionKernels> make_evolution_kernels(Device& device, int threads) {
  return std::make_unique<CpuEvolutionKernels>(device, threads);
}

}  // namespace infogeo::cpu
