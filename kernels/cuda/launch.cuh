#pragma once

// The only place that spells `<<<>>>` and `extern __shared__`. The emulator, which compiles the same
// sources with a host compiler, supplies its own `enqueue` and `dynamic_shared`.

#include <cuda_runtime.h>

#include <cstddef>

#include <atomic>
#include <cstdint>

#include "kernels/cuda/check.hpp"

namespace infogeo::cuda {

constexpr int warp_lanes = 32;
constexpr unsigned all_lanes = 0xffffffffU;

struct LaunchShape {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

#ifndef INFOGEO_EMULATED
template <class... Parameters>
void enqueue(void (*kernel)(Parameters...), const LaunchShape& shape, Parameters... arguments) {
  kernel<<<shape.blocks, shape.threads, shape.shared_bytes, shape.stream>>>(arguments...);
}

/// The block's dynamic shared memory, aligned to 16 bytes.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ float4 block_memory[];
  return reinterpret_cast<T*>(block_memory);
}
#endif

inline std::atomic<std::int64_t> launched_kernels;

/// Queues `kernel` on the shape's stream; throws if the launch is refused.
template <class... Parameters, class... Arguments>
void launch(const char* action, void (*kernel)(Parameters...), const LaunchShape& shape,
            const Arguments&... arguments) {
  enqueue(kernel, shape, Parameters(arguments)...);
  launched_kernels.fetch_add(1, std::memory_order_relaxed);
  check(cudaGetLastError(), action);
}

}  // namespace infogeo::cuda
