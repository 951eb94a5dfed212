// Threads take rows. The start is bound by a logarithm for each cell. The reviews are bound by memory, at 4
// bytes a cell for each scan and 12 for regrouping.

#include "kernels/cpu/topic_tables.hpp"

#include <algorithm>
#include <vector>

#include "kernels/core/for_each_above.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::cpu {
namespace {

class CpuTableKernels final : public TableKernels {
 public:
  explicit CpuTableKernels(int threads) : threads_(threads) {}

  void draw(const RandomStart& start, View<float, 2> mass, View<double> totals) override {
    const Index topics = totals.size();
    sum_over_rows(mass, totals, [&](Index row, double* sums) {
      float* cells = mass[row];
      for (Index first = 0; first < topics; first += 4) {
        const RandomBlock bits = start.bits(row, first / 4);
        for (Index k = first; k < std::min(first + 4, topics); ++k) {
          cells[k] = start.mass(bits[k - first]);
          sums[k] += cells[k];
        }
      }
      std::fill(cells + topics, cells + mass.extents[1], 0.0F);
    });
  }

  void weigh_evidence(View<const float, 2> mass, const CountRule& rule, View<const float> eta,
                      const WordEvidence& evidence) override {
    sum_over_rows(mass, evidence.totals, [&](Index row, std::int64_t* sums) {
      double uses = 0;
      for_each_above(
          mass[row], evidence.totals.size(), [trace = rule.trace()](Index /*k*/) { return trace; },
          [&](Index k) {
            const double count = rule.count(mass[row][k]);
            uses += uses_of_eta(eta[row], count);
            sums[k] += std::llrint(count / evidence_unit);
          });
      evidence.uses[row] = uses;
    });
  }

  void count_above(View<const float, 2> matrix, View<const float> limits, View<Index> sizes) override {
    for_each_row(matrix, [&](Index row, int /*thread*/) {
      Index size = 0;
      scan(matrix[row], limits, [&](Index /*k*/) { ++size; });
      sizes[row] = size;
    });
  }

  void list_above(View<const float, 2> matrix, View<const float> limits, View<const Index> firsts,
                  SparseCell* cells) override {
    for_each_row(matrix, [&](Index row, int /*thread*/) {
      SparseCell* next = cells + firsts[row];
      scan(matrix[row], limits, [&](Index k) { *next++ = {static_cast<std::int32_t>(k), matrix[row][k]}; });
    });
  }

  void regroup(const Regrouping& groups, View<float, 2> mass, View<double> totals) override {
    const Index length = mass.extents[1];
    std::vector before(threads_, std::vector<float>(length));
    for_each_row(mass, [&](Index row, int thread) {
      std::copy_n(mass[row], length, before[thread].data());
      for (Index k = 0; k < length; ++k) mass[row][k] = groups.mass(before[thread].data(), k);
    });
    constexpr Index strip = 16;
    parallel_for(threads_, ceil_div(totals.size(), strip), 1, [&](Index number, Index /*next*/, int) {
      const Index first = number * strip;
      std::array<double, strip> sums{};
      for (Index row = 0; row < mass.extents[0]; ++row) {
        for (Index i = 0; i < strip; ++i) sums[i] += groups.term(mass[row][first + i]);
      }
      std::copy_n(sums.begin(), std::min(strip, totals.size() - first), totals.data + first);
    });
  }

 private:
  static void scan(const float* row, View<const float> limits, const auto& take) {
    for_each_above(row, limits.size(), [limits](Index k) { return limits[k]; }, take);
  }

  void for_each_row(View<const float, 2> matrix, const auto& take) const {
    parallel_for(threads_, matrix.extents[0], ceil_div(16384, matrix.extents[1]),
                 [&](Index first, Index last, int thread) {
                   for (Index row = first; row < last; ++row) take(row, thread);
                 });
  }

  /// `add(row, sums)` adds terms whose sums are exact, so that the threads' shares do not matter.
  template <class T>
  void sum_over_rows(View<const float, 2> matrix, View<T> totals, const auto& add) const {
    std::vector by_thread(threads_, std::vector<T>(totals.size()));
    for_each_row(matrix, [&](Index row, int thread) { add(row, by_thread[thread].data()); });
    std::fill_n(totals.data, totals.size(), T{0});
    for (const std::vector<T>& part : by_thread) {
      for (Index k = 0; k < totals.size(); ++k) totals[k] += part[k];
    }
  }

  int threads_;
};

}  // namespace

std::unique_ptr<TableKernels> open_table_kernels(int threads) {
  return std::make_unique<CpuTableKernels>(threads);
}

}  // namespace infogeo::cpu
