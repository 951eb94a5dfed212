// What lies between a network's products is bound by memory: it moves each value once or twice, coalesced, in
// blocks of 128 or 256 threads that use at most 64 bytes of shared memory.

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/device.cuh"

namespace infogeo::cuda {
namespace {

constexpr int warps_for_rows = 4;
constexpr int dot_warps = 8;
constexpr int dot_threads = dot_warps * warp_lanes;
constexpr Index most_dot_blocks = 512;

struct WarpLanes {
  static constexpr Index count = warp_lanes;

  __device__ static Index first() { return threadIdx.x % warp_lanes; }
  template <class T>
  __device__ static T sum(T value) {
    for (int offset = warp_lanes / 2; offset > 0; offset /= 2)
      value += __shfl_xor_sync(all_lanes, value, offset);
    return value;
  }
  template <class T>
  __device__ static T max(T value) {
    for (int offset = warp_lanes / 2; offset > 0; offset /= 2) {
      const T other = __shfl_xor_sync(all_lanes, value, offset);
      value = other > value ? other : value;
    }
    return value;
  }
};

template <class Operation>
__global__ void __launch_bounds__(warps_for_rows* warp_lanes, 1) compute_rows(Operation operation) {
  const Index row = Index{blockIdx.x} * warps_for_rows + threadIdx.x / warp_lanes;
  if (row < operation.out.rows) operation(row, WarpLanes());
}

/// Each block sums its share of a b, or of a alone, in a fixed order.
template <class Real>
__global__ void __launch_bounds__(dot_threads)
    sum_products(const Real* a, const Real* b, Index count, double* sums) {
  __shared__ double of_warp[dot_warps];
  double sum = 0;
  for (Index j = Index{blockIdx.x} * dot_threads + threadIdx.x; j < count;
       j += Index{gridDim.x} * dot_threads)
    sum += double{a[j]} * (b != nullptr ? b[j] : 1);
  sum = WarpLanes::sum(sum);
  if (WarpLanes::first() == 0) of_warp[threadIdx.x / warp_lanes] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < dot_warps; ++warp) sum += of_warp[warp];
  sums[blockIdx.x] = sum;
}

template <class Real>
class CudaNetworkKernels final : public NetworkKernels<Real> {
 public:
  CudaNetworkKernels(Device& device, cudaStream_t stream)
      : NetworkKernels<Real>(device), stream_(stream), partial_sums_(device) {}

  void dot(View<const Real> a, const Real* b, double* out) override {
    const Index blocks = std::clamp<Index>(a.size() / (4 * dot_threads), 1, most_dot_blocks);
    double* sums = blocks > 1 ? partial_sums_.resize_exactly(most_dot_blocks).data : out;
    launch("start a dot product", sum_products<Real>,
           {static_cast<unsigned>(blocks), dot_threads, 0, stream_}, a.data, b, a.size(), sums);
    if (blocks > 1)
      launch("end a dot product", sum_products<double>, {1, dot_threads, 0, stream_}, sums, nullptr, blocks,
             out);
  }

  void for_each_cell(const NetworkCells<Real>& operation) override {
    const auto run = [&](const auto& one) {
      if (one.out.size() > 0) launch_cells(stream_, one.out.rows, one);
    };
    std::visit(run, operation);
  }

  void for_each_row(const NetworkRows<Real>& operation) override {
    const auto run = [&]<class Operation>(const Operation& one) {
      const auto blocks = static_cast<unsigned>(ceil_div(one.out.rows, warps_for_rows));
      if (blocks > 0)
        launch("start a kernel", compute_rows<Operation>, {blocks, warps_for_rows * warp_lanes, 0, stream_},
               one);
    };
    std::visit(run, operation);
  }

 private:
  cudaStream_t stream_;
  Buffer<double> partial_sums_;
};

}  // namespace

template <class Real>
std::unique_ptr<NetworkKernels<Real>> make_network_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<CudaNetworkKernels<Real>>(device, stream);
}

template std::unique_ptr<NetworkKernels<float>> make_network_kernels(Device&, cudaStream_t);
template std::unique_ptr<NetworkKernels<double>> make_network_kernels(Device&, cudaStream_t);

}  // namespace infogeo::cuda
