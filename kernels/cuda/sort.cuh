#pragma once

#include "kernels/core/buffer.hpp"
#include "kernels/cuda/launch.cuh"

namespace infogeo::cuda {

/// Queues Thrust's stable sort. Its temporary storage is `scratch`, so it allocates only while that grows.
void sort_by_key(View<double> keys, std::int32_t* values, Buffer<char>& scratch, cudaStream_t stream);

}  // namespace infogeo::cuda
