// Listing: a warp takes a row, and counts its cells by 16-byte loads. One atomic then finds them room, and a
// row that has any is read again, from the cache. Adding: a thread a cell, 12 bytes and an atomic.

#include "kernels/cuda/count_cells.cuh"

#include "kernels/cuda/reduce.cuh"

namespace infogeo::cuda {
namespace {

constexpr int count_threads = 256;

__device__ Index count_thread() { return static_cast<Index>(blockIdx.x) * count_threads + threadIdx.x; }

__global__ void __launch_bounds__(count_threads)
    list_count_cells(CountRows rows, CountCell* cells, unsigned long long* listed) {
  const Index row = count_thread() / warp_lanes;
  if (row >= rows.rows) return;
  const auto lane = static_cast<int>(threadIdx.x % warp_lanes);
  const auto for_each_of_mine = [&](const auto& take) {
    for (int k = 4 * lane; k < rows.length; k += 4 * warp_lanes) {
      const int4 quad = *reinterpret_cast<const int4*>(rows[row] + k);
      if (quad.x != 0) take(k, quad.x);
      if (quad.y != 0) take(k + 1, quad.y);
      if (quad.z != 0) take(k + 2, quad.z);
      if (quad.w != 0) take(k + 3, quad.w);
    }
  };
  int mine = 0;
  for_each_of_mine([&](int /*topic*/, int /*count*/) { ++mine; });
  const int so_far = warp_running_sum(mine, lane);
  unsigned long long first = 0;
  if (lane == warp_lanes - 1 && so_far > 0)
    first = atomicAdd(listed, static_cast<unsigned long long>(so_far));
  first = __shfl_sync(all_lanes, first, warp_lanes - 1);
  if (mine == 0) return;
  CountCell* next = cells + first + (so_far - mine);
  for_each_of_mine([&](int topic, int count) { *next++ = {static_cast<std::int32_t>(row), topic, count}; });
}

__global__ void __launch_bounds__(count_threads)
    add_count_cells(View<const CountCell> cells, int sign, CountRows rows) {
  if (count_thread() >= cells.size()) return;
  const CountCell cell = cells[count_thread()];
  atomicAdd(reinterpret_cast<unsigned*>(rows[cell.row] + cell.topic),
            static_cast<unsigned>(sign) * static_cast<unsigned>(cell.count));
}

class CudaCountKernels final : public CountKernels {
 public:
  explicit CudaCountKernels(cudaStream_t stream) : stream_(stream) {}

  void clear(View<std::int64_t> memory) override {
    if (memory.size() > 0) check(cudaMemsetAsync(memory.data, 0, memory.bytes(), stream_), "clear a buffer");
  }

  void list(const CountRows& rows, CountCell* cells, std::int64_t* listed) override {
    clear({listed, {1}});
    if (rows.rows > 0)
      launch("list the counts", list_count_cells, for_threads(rows.rows * warp_lanes), rows, cells,
             reinterpret_cast<unsigned long long*>(listed));
  }

  void add(View<const CountCell> cells, int sign, const CountRows& rows) override {
    if (cells.size() > 0)
      launch("add the counts", add_count_cells, for_threads(cells.size()), cells, sign, rows);
  }

 private:
  LaunchShape for_threads(Index threads) const {
    return {static_cast<unsigned>(ceil_div(threads, count_threads)), count_threads, 0, stream_};
  }

  cudaStream_t stream_;
};

}  // namespace

std::unique_ptr<CountKernels> open_count_kernels(cudaStream_t stream) {
  return std::make_unique<CudaCountKernels>(stream);
}

}  // namespace infogeo::cuda
