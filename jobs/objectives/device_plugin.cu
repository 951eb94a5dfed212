// Rosenbrock's function as a plug-in on a GPU: the points never leave it. From the top folder:
//
//   nvcc -O2 -arch=native -shared -Xcompiler -fPIC -I engine/evolution/objectives
//        jobs/objectives/device_plugin.cu -o device_plugin.so
//   infogeo nes minimize --plugin device_plugin.so --dim 10 --population 4096 --device cuda

#include <cuda_runtime.h>

#include "infogeo_plugin.h"

namespace {

/// A thread a point.
__global__ void valley(const double* points, int64_t count, int64_t dimension, double* values) {
  const int64_t point = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (point >= count) return;
  const double* x = points + point * dimension;
  double sum = 0;
  for (int64_t i = 0; i + 1 < dimension; ++i) {
    const double off_the_floor = x[i + 1] - x[i] * x[i];
    sum += 100 * off_the_floor * off_the_floor + (1 - x[i]) * (1 - x[i]);
  }
  values[point] = sum;
}

/// Only queues the kernel: the batch's stream puts it after the sampling and before the ranking.
const char* evaluate_valley(void* /*state*/, const infogeo_batch* given) {
  infogeo_batch batch = *given;
  constexpr unsigned threads = 128;
  const auto blocks = static_cast<unsigned>((batch.count + threads - 1) / threads);
  void* arguments[] = {&batch.points, &batch.count, &batch.dimension, &batch.values};
  const cudaError_t status = cudaLaunchKernel(valley, dim3(blocks), dim3(threads), arguments, 0,
                                              static_cast<cudaStream_t>(batch.stream));
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

}  // namespace

const infogeo_plugin* infogeo_get_plugin() {
  static const infogeo_plugin plugin{INFOGEO_PLUGIN_VERSION, nullptr, nullptr, evaluate_valley, nullptr};
  return &plugin;
}
