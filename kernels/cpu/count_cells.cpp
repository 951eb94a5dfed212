#include "kernels/cpu/count_cells.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "kernels/core/parallel.hpp"

namespace infogeo::cpu {
namespace {

class CpuCountKernels final : public CountKernels {
 public:
  explicit CpuCountKernels(int threads) : threads_(threads) {}

  void clear(View<std::int64_t> memory) override {
    parallel_for(threads_, memory.size(), 1 << 18, [&](Index first, Index last, int /*thread*/) {
      std::fill(&memory[first], &memory[last], 0);
    });
  }

  void list(const CountRows& rows, CountCell* cells, std::int64_t* listed) override {
    std::atomic<Index> taken = 0;
    parallel_for(threads_, rows.rows, ceil_div(1 << 16, rows.length),
                 [&](Index first, Index last, int /*thread*/) {
                   std::vector<CountCell> found;
                   for (auto row = static_cast<std::int32_t>(first); row < last; ++row) {
                     const std::int32_t* counts = rows[row];
                     for (std::int32_t line = 0; line < rows.length; line += 16) {
                       if (std::accumulate(counts + line, counts + line + 16, 0, std::bit_or()) == 0)
                         continue;
                       for (std::int32_t k = line; k < line + 16; ++k) {
                         if (counts[k] != 0) found.push_back({row, k, counts[k]});
                       }
                     }
                   }
                   std::ranges::copy(found, cells + taken.fetch_add(std::ssize(found)));
                 });
    *listed = taken;
  }

  void add(View<const CountCell> cells, int sign, const CountRows& rows) override {
    constexpr Index grain = 1 << 14;
    const bool is_shared = threads_ > 1 && cells.size() > grain;
    parallel_for(threads_, cells.size(), grain, [&](Index first, Index last, int /*thread*/) {
      for (Index i = first; i < last; ++i) {
        const CountCell& ahead = cells[std::min(i + 16, last - 1)];
        __builtin_prefetch(rows[ahead.row] + ahead.topic, 1);
        auto& count = reinterpret_cast<std::uint32_t&>(rows[cells[i].row][cells[i].topic]);
        const std::uint32_t term =
            static_cast<std::uint32_t>(sign) * static_cast<std::uint32_t>(cells[i].count);
        if (is_shared) {
          std::atomic_ref(count).fetch_add(term, std::memory_order_relaxed);
        } else {
          count += term;
        }
      }
    });
  }

 private:
  int threads_;
};

}  // namespace

std::unique_ptr<CountKernels> open_count_kernels(int threads) {
  return std::make_unique<CpuCountKernels>(threads);
}

}  // namespace infogeo::cpu
