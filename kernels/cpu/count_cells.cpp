#include "kernels/cpu/count_cells.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "kernels/core/parallel.hpp"

namespace infogeo::cpu {
namespace {

class CpuCountKernels final : public CountKernels {
 public:
  CpuCountKernels(int threads, const SamplerSimd& simd) : threads_(threads), simd_(simd), found_(threads) {}

  void clear(View<std::int64_t> memory) override {
    parallel_for(threads_, memory.size(), 1 << 18, [&](Index first, Index last, int /*thread*/) {
      std::fill(&memory[first], &memory[last], 0);
    });
  }

  void list(const CountRows& rows, CountCell* cells, std::int64_t* listed) override {
    std::atomic<Index> taken = 0;
    const Index grain = ceil_div(1 << 16, rows.length);
    parallel_for(threads_, rows.rows, grain, [&](Index first, Index last, int thread) {
      CountCell* const found = found_[thread].reserve((last - first) * rows.length);
      CountCell* end = found;
      for (auto row = static_cast<std::int32_t>(first); row < last; ++row)
        end = simd_.list_row(rows[row], rows.length, row, end);
      std::copy(found, end, cells + taken.fetch_add(end - found));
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
  SamplerSimd simd_;
  std::vector<Scratch<CountCell>> found_;  // by each thread
};

}  // namespace

std::unique_ptr<CountKernels> open_count_kernels(int threads, const SamplerSimd& simd) {
  return std::make_unique<CpuCountKernels>(threads, simd);
}

}  // namespace infogeo::cpu
