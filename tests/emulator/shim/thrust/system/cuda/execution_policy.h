#pragma once

// Stands in for Thrust's header, which g++ cannot compile for a GPU.

#include <cuda_runtime.h>

namespace thrust::cuda {

template <class Allocator>
struct Policy {
  Allocator& allocator;
  cudaStream_t stream = nullptr;

  Policy on(cudaStream_t chosen) const { return {allocator, chosen}; }
};

template <class Allocator>
Policy<Allocator> par_nosync(Allocator& allocator) {
  return {allocator};
}

}  // namespace thrust::cuda
