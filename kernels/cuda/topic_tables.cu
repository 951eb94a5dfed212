// The start: a thread draws 4 topics of 64 rows, each row by a Philox block, 4 logarithms and a 16-byte
// store. The evidence: a warp reads a row, 4 bytes a cell, and a cell with a count costs 50 flops and an
// atomic. Listing: a warp reads a row once to count and once to list, with a vote for each 32 cells.
// Regrouping: a block rewrites a row from 4 K bytes of shared memory, at 8 bytes and 3 flops a cell. Its
// totals read 4 more, with only a block for each 32 topics.

#include "kernels/cuda/topic_tables.cuh"

#include "kernels/cuda/teams.cuh"

namespace infogeo::cuda {
namespace {

constexpr int table_warps = 8;
constexpr int table_threads = table_warps * warp_lanes;
constexpr Index rows_per_draw = 64;
constexpr int summing_warps = 32;

__device__ Index row_of_this_warp() {
  return static_cast<Index>(blockIdx.x) * table_warps + threadIdx.x / warp_lanes;
}

__global__ void __launch_bounds__(table_threads)
    draw_start(RandomStart start, View<float, 2> mass, View<double> totals) {
  const Index thread = static_cast<Index>(blockIdx.x) * table_threads + threadIdx.x;
  const Index quads = mass.extents[1] / 4;
  const Index quad = thread % quads;
  const Index first = thread / quads * rows_per_draw;
  double sums[4] = {};
  for (Index row = first; row < first + rows_per_draw && row < mass.extents[0]; ++row) {
    const RandomBlock bits = start.bits(row, quad);
    float cells[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      cells[i] = 4 * quad + i < totals.size() ? start.mass(bits[i]) : 0;
      sums[i] += cells[i];
    }
    reinterpret_cast<float4*>(mass[row])[quad] = {cells[0], cells[1], cells[2], cells[3]};
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (sums[i] != 0) atomicAdd(totals.data + 4 * quad + i, sums[i]);  // exact, so in any order
  }
}

__global__ void __launch_bounds__(table_threads)
    weigh_evidence_rows(View<const float, 2> mass, CountRule rule, View<const float> eta,
                        WordEvidence evidence) {
  const Index row = row_of_this_warp();
  if (row >= mass.extents[0]) return;
  const LaneTeam warp = LaneTeam::of(static_cast<int>(evidence.totals.size()), warp_lanes);
  const float trace = rule.trace();
  double uses = 0;
  for (int k = warp.rank; k < warp.n; k += warp_lanes) {
    if (const float cell = mass[row][k]; cell > trace) {
      const double count = rule.count(cell);
      uses += uses_of_eta(eta[row], count);
      atomicAdd(reinterpret_cast<unsigned long long*>(evidence.totals.data + k),
                static_cast<unsigned long long>(__double2ll_rn(count / evidence_unit)));
    }
  }
  uses = warp.sum(uses);
  if (warp.rank == 0) evidence.uses[row] = uses;
}

/// For a whole warp. Calls `take(place, k)` for each cell above its limit, and returns how many there are.
template <class Take>
__device__ int number_cells_above(const float* row, View<const float> limits, const Take& take) {
  const auto lane = static_cast<int>(threadIdx.x % warp_lanes);
  int found = 0;
  for (int first = 0; first < limits.size(); first += warp_lanes) {
    const int k = first + lane;
    const bool is_above = k < limits.size() && row[k] > limits[k];
    const unsigned votes = __ballot_sync(all_lanes, is_above);
    if (is_above) take(found + __popc(votes & ((1U << lane) - 1)), k);
    found += __popc(votes);
  }
  return found;
}

__global__ void __launch_bounds__(table_threads)
    count_cells_above(View<const float, 2> matrix, View<const float> limits, View<Index> sizes) {
  const Index row = row_of_this_warp();
  if (row >= matrix.extents[0]) return;
  const int size = number_cells_above(matrix[row], limits, [](int /*place*/, int /*k*/) {});
  if (threadIdx.x % warp_lanes == 0) sizes[row] = size;
}

__global__ void __launch_bounds__(table_threads)
    list_cells_above(View<const float, 2> matrix, View<const float> limits, View<const Index> firsts,
                     SparseCell* cells) {
  const Index row = row_of_this_warp();
  if (row >= matrix.extents[0]) return;
  const float* values = matrix[row];
  SparseCell* listed = cells + firsts[row];
  number_cells_above(values, limits, [&](int place, int k) { listed[place] = {k, values[k]}; });
}

__global__ void __launch_bounds__(table_threads) regroup_rows(Regrouping groups, View<float, 2> mass) {
  auto* before = dynamic_shared<float>();
  float* row = mass[blockIdx.x];
  for (Index k = threadIdx.x; k < mass.extents[1]; k += table_threads) before[k] = row[k];
  __syncthreads();
  for (Index k = threadIdx.x; k < mass.extents[1]; k += table_threads) row[k] = groups.mass(before, k);
}

__global__ void __launch_bounds__(summing_warps* warp_lanes)
    sum_topics(Regrouping groups, View<const float, 2> mass, View<double> totals) {
  __shared__ double parts[summing_warps][warp_lanes];
  const unsigned lane = threadIdx.x % warp_lanes;
  const unsigned warp = threadIdx.x / warp_lanes;
  const Index k = static_cast<Index>(blockIdx.x) * warp_lanes + lane;
  double sum = 0;
  if (k < totals.size()) {
    for (Index row = warp; row < mass.extents[0]; row += summing_warps) sum += groups.term(mass[row][k]);
  }
  parts[warp][lane] = sum;
  __syncthreads();
  if (warp > 0 || k >= totals.size()) return;
  for (int other = 1; other < summing_warps; ++other) sum += parts[other][lane];
  totals[k] = sum;
}

class CudaTableKernels final : public TableKernels {
 public:
  explicit CudaTableKernels(cudaStream_t stream) : stream_(stream) {}

  void draw(const RandomStart& start, View<float, 2> mass, View<double> totals) override {
    clear(totals);
    const Index threads = ceil_div(mass.extents[0], rows_per_draw) * (mass.extents[1] / 4);
    launch_warps("draw the topics", draw_start, ceil_div(threads, warp_lanes), start, mass, totals);
  }

  void weigh_evidence(View<const float, 2> mass, const CountRule& rule, View<const float> eta,
                      const WordEvidence& evidence) override {
    clear(evidence.totals);
    launch_warps("weigh the evidence for eta", weigh_evidence_rows, mass.extents[0], mass, rule, eta,
                 evidence);
  }

  void count_above(View<const float, 2> matrix, View<const float> limits, View<Index> sizes) override {
    launch_warps("count the large cells", count_cells_above, matrix.extents[0], matrix, limits, sizes);
  }

  void list_above(View<const float, 2> matrix, View<const float> limits, View<const Index> firsts,
                  SparseCell* cells) override {
    launch_warps("list the large cells", list_cells_above, matrix.extents[0], matrix, limits, firsts, cells);
  }

  void regroup(const Regrouping& groups, View<float, 2> mass, View<double> totals) override {
    if (mass.extents[0] > 0) {
      launch("regroup the topics", regroup_rows,
             {static_cast<unsigned>(mass.extents[0]), table_threads, mass.slice(0, 1).bytes(), stream_},
             groups, mass);
    }
    launch(
        "sum the topics", sum_topics,
        {static_cast<unsigned>(ceil_div(totals.size(), warp_lanes)), summing_warps * warp_lanes, 0, stream_},
        groups, mass, totals);
  }

 private:
  template <class Kernel, class... Arguments>
  void launch_warps(const char* action, Kernel kernel, Index warps, const Arguments&... arguments) const {
    if (warps == 0) return;
    launch(action, kernel, {static_cast<unsigned>(ceil_div(warps, table_warps)), table_threads, 0, stream_},
           arguments...);
  }

  template <class T>
  void clear(View<T> values) const {
    check(cudaMemsetAsync(values.data, 0, values.bytes(), stream_), "clear a buffer");
  }

  cudaStream_t stream_;
};

}  // namespace

std::unique_ptr<TableKernels> open_table_kernels(cudaStream_t stream) {
  return std::make_unique<CudaTableKernels>(stream);
}

}  // namespace infogeo::cuda
