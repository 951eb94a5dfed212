// The example of a device plug-in, for the emulator, which must know the types of a kernel's arguments.

#include <utility>

#include "kernels/cuda/launch.cuh"

namespace {

template <class... Parameters>
cudaError_t launch_emulated(void (*kernel)(Parameters...), dim3 blocks, dim3 threads, void** arguments,
                            std::size_t shared_bytes, cudaStream_t stream) {
  [&]<std::size_t... i>(std::index_sequence<i...>) {
    infogeo::cuda::enqueue(kernel, {blocks, threads, shared_bytes, stream},
                           *static_cast<Parameters*>(arguments[i])...);
  }(std::index_sequence_for<Parameters...>());
  return cudaGetLastError();
}

}  // namespace

#define cudaLaunchKernel launch_emulated
#include "jobs/objectives/device_plugin.cu"
