// A thread carries 8 independent values: enough FMAs in flight for a multiprocessor's pipes, and enough
// coalesced loads (64 KiB of floats at full occupancy) for its share of the memory's bandwidth.

#include "kernels/cuda/device.cuh"

namespace infogeo::cuda {
namespace {

constexpr int ceiling_threads = 256;
constexpr int chains = 8;
static_assert(CeilingKernels::granule % (chains * ceiling_threads) == 0);

template <class Real>
__global__ void __launch_bounds__(ceiling_threads)
    repeat_multiply_add(Real* values, Real factor, Real term, int rounds) {
  Real* mine = values + static_cast<Index>(blockIdx.x) * chains * ceiling_threads + threadIdx.x;
  Real x[chains];
#pragma unroll
  for (int c = 0; c < chains; ++c) x[c] = mine[c * ceiling_threads];
#pragma unroll 32
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (Real& chain : x) chain = chain * factor + term;
  }
#pragma unroll
  for (int c = 0; c < chains; ++c) mine[c * ceiling_threads] = x[c];
}

class CudaCeilingKernels final : public CeilingKernels {
 public:
  explicit CudaCeilingKernels(cudaStream_t stream) : stream_(stream) {}

  void multiply_add(View<float> values, float factor, float term, int rounds) override {
    queue(values, factor, term, rounds);
  }
  void multiply_add(View<double> values, double factor, double term, int rounds) override {
    queue(values, factor, term, rounds);
  }

 private:
  template <class Real>
  void queue(View<Real> values, Real factor, Real term, int rounds) {
    const auto blocks = static_cast<unsigned>(values.size() / (chains * ceiling_threads));
    launch("measure its ceilings", repeat_multiply_add<Real>, {blocks, ceiling_threads, 0, stream_},
           values.data, factor, term, rounds);
  }

  cudaStream_t stream_;
};

}  // namespace

std::unique_ptr<CeilingKernels> make_ceiling_kernels(cudaStream_t stream) {
  return std::make_unique<CudaCeilingKernels>(stream);
}

}  // namespace infogeo::cuda
