// The kernels of evolution strategies.
//
// `DrawNormals` writes 32 bytes a thread for one Philox block, and is bound by memory.

#include "kernels/cuda/cells.cuh"
#include "kernels/cuda/device.cuh"
#include "kernels/cuda/sort.cuh"
#include "kernels/evolution.hpp"

namespace infogeo::cuda {
namespace {

struct DrawNormals {
  Random stream;
  Index first;
  View<double, 2> noise;

  constexpr Index columns() const { return ceil_div(noise.extents[1], 4); }
  __device__ void operator()(Index row, Index quad) const {
    const auto bits = stream.block_of(first + row, static_cast<std::uint32_t>(quad));
#pragma unroll
    for (int pair = 0; pair < 2; ++pair) {
      const Index j = 4 * quad + 2 * pair;
      const float radius = sqrtf(fabsf(2 * logf(unit_from(bits[2 * pair]))));
      const float angle = angle_from(bits[2 * pair + 1]);
      if (j < noise.extents[1]) noise[row][j] = radius * __cosf(angle);
      if (j + 1 < noise.extents[1]) noise[row][j + 1] = radius * __sinf(angle);
    }
  }
};

struct NumberKeys {
  const double* keys;
  double* copy;
  std::int32_t* order;

  static constexpr Index columns() { return 1; }
  __device__ void operator()(Index k, Index /*cell*/) const {
    copy[k] = keys[k];
    order[k] = static_cast<std::int32_t>(k);
  }
};

class CudaEvolutionKernels final : public EvolutionKernels {
 public:
  CudaEvolutionKernels(Device& device, cudaStream_t stream)
      : EvolutionKernels(device), stream_(stream), scratch_(device) {}

  void draw(const Random& stream, Index first, View<double, 2> noise) override {
    launch_cells(stream_, noise.extents[0], DrawNormals{stream, first, noise});
  }

  void sort(View<const double> keys, double* sorted, std::int32_t* order) override {
    launch_cells(stream_, keys.size(), NumberKeys{keys.data, sorted, order});
    sort_by_key({sorted, {keys.size()}}, order, scratch_, stream_);
  }

  void for_each_cell(Index items, const EvolutionOperation& operation) override {
    std::visit([&](const auto& cell) { launch_cells(stream_, items, cell); }, operation);
  }

 private:
  cudaStream_t stream_;
  Buffer<char> scratch_;
};

}  // namespace

std::unique_ptr<EvolutionKernels> make_evolution_kernels(Device& device, cudaStream_t stream) {
  return std::make_unique<CudaEvolutionKernels>(device, stream);
}

}  // namespace infogeo::cuda
