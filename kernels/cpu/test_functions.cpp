#include "kernels/cpu/test_functions.hpp"

#include <algorithm>

#include "kernels/core/parallel.hpp"
#include "kernels/cpu/test_function_simd.hpp"

namespace infogeo::cpu {
namespace {

/// A task is a tile of short rows, or one piece of a long row. Pieces depend on the dimension alone, and
/// their sums are merged in order.
class CpuTestFunction final : public TestFunction {
 public:
  CpuTestFunction(Device& device, const TestRecipe& recipe, int threads)
      : recipe_(device, recipe), simd_(dispatch_test_function_simd(recipe.formula)), workspaces_(threads) {}

  void evaluate(View<const double, 2> points, double* values) override {
    const Index count = points.extents[0];
    if (count == 0) return;
    const Index threads = count * work_per_point_ < least_shared_work ? 1 : std::ssize(workspaces_);
    const Index sums_stride = round_up(count, margin);
    const Batch batch{points,
                      rows_per_tile(count, threads),
                      {at_least(sums_, pieces_ * PieceSums::per_piece * sums_stride), sums_stride}};
    const Index tasks = ceil_div(count, batch.tile_rows) * pieces_;
    // Two captures fit inside a std::function, which then allocates nothing.
    parallel_for(static_cast<int>(threads), tasks, ceil_div(tasks, threads == 1 ? 1 : 8 * threads),
                 [this, &batch](Index first, Index last, int thread) {
                   for (Index task = first; task < last; ++task) sum_task(batch, task, workspaces_[thread]);
                 });
    simd_.finish(tables_, batch.sums, pieces_, {values, {count}});
  }

 private:
  static constexpr Index margin = TestTables::margin;
  static constexpr Index piece_length = 4096;
  static constexpr Index least_shared_work = 1 << 19;  // in multiply-adds: tens of microseconds

  struct Batch {
    View<const double, 2> points;
    Index tile_rows;
    PieceSums sums;
  };

  struct Workspace {
    std::vector<double> edge;
    std::vector<double> one;
    std::vector<double> other;
  };

  /// Room for `size` numbers, with a margin on each side.
  static double* at_least(std::vector<double>& scratch, Index size) {
    if (std::ssize(scratch) < size + 2 * margin) scratch.resize(size + 2 * margin);
    return scratch.data() + margin;
  }

  bool is_rotated() const { return tables_.first.cells != nullptr; }

  Index rows_per_tile(Index count, Index threads) const {
    if (!is_rotated()) return std::max<Index>(piece_length / tables_.dimension, 1);
    return std::min<Index>(round_up(ceil_div(count, threads), TestFunctionSimd::rows_at_once), 32);
  }

  /// `size` of the batch's numbers from `start` on, copied if a vector's load could leave the batch.
  static const double* with_margins(View<const double> all, Index start, Index size,
                                    std::vector<double>& edge) {
    if (start >= margin && start + size + margin <= all.size()) return all.data + start;
    double* copy = at_least(edge, size);
    const Index from = std::max<Index>(start - 1, 0);  // with the neighbour on each side
    const Index to = std::min(start + size + 1, all.size());
    std::copy(all.data + from, all.data + to, copy + (from - start));
    return copy;
  }

  void sum_task(const Batch& batch, Index task, Workspace& workspace) const {
    const Index d = tables_.dimension;
    const Index piece = task % pieces_;
    const Index first_row = task / pieces_ * batch.tile_rows;
    const Index rows = std::min(batch.tile_rows, batch.points.extents[0] - first_row);
    const Index first = piece * piece_length;
    const Index size = pieces_ == 1 ? rows * d : std::min(piece_length, d - first);
    const StridedRows x{with_margins(batch.points.flat(), first_row * d + first, size, workspace.edge), d};
    const PieceSums sums{batch.sums.data + piece * PieceSums::per_piece * batch.sums.stride + first_row,
                         batch.sums.stride};
    simd_.sum(tables_,
              is_rotated() ? PointTile{x, rotate(x, rows, workspace), rows, 0, std::max(d, tables_.width)}
                           : PointTile{x, x, rows, first, first + piece_length},
              sums);
  }

  StridedRows rotate(StridedRows x, Index rows, Workspace& workspace) const {
    const Index stride = std::max(tables_.first.stride, tables_.second.stride);
    const Index size = round_up(rows, TestFunctionSimd::rows_at_once) * stride;
    return {simd_.rotate(tables_, x, rows, at_least(workspace.one, size), at_least(workspace.other, size),
                         stride),
            stride};
  }

  UploadedRecipe recipe_;
  const TestTables& tables_ = recipe_.tables();
  Index pieces_ = is_rotated() ? 1 : ceil_div(tables_.dimension, piece_length);
  Index work_per_point_ = 16 * tables_.dimension + tables_.first.outputs * tables_.first.inputs +
                          tables_.second.outputs * tables_.second.inputs;
  TestFunctionSimd simd_;
  std::vector<Workspace> workspaces_;
  std::vector<double> sums_;
};

}  // namespace

std::unique_ptr<TestFunction> make_test_function(Device& device, const TestRecipe& recipe, int threads) {
  return std::make_unique<CpuTestFunction>(device, recipe, threads);
}

}  // namespace infogeo::cpu
