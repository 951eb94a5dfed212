// Thrust is slow to compile, so it is alone here.

#include <thrust/sort.h>
#include <thrust/system/cuda/execution_policy.h>

#include "kernels/cuda/sort.cuh"

namespace infogeo::cuda {
namespace {

/// The sort asks for one piece of memory.
struct ScratchAllocator {
  using value_type = char;

  Buffer<char>* scratch;

  char* allocate(std::ptrdiff_t bytes) const { return scratch->resize(bytes).data; }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) const {}
};

}  // namespace

void sort_by_key(View<double> keys, std::int32_t* values, Buffer<char>& scratch, cudaStream_t stream) {
  ScratchAllocator allocator{&scratch};
  thrust::stable_sort_by_key(thrust::cuda::par_nosync(allocator).on(stream), keys.data,
                             keys.data + keys.size(), values);
}

}  // namespace infogeo::cuda
