#pragma once

// The parts of a CUDA device.

#include <memory>
#include <optional>

#include "kernels/ceilings.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/spd.cuh"
#include "kernels/cuda_module.hpp"
#include "kernels/evolution.hpp"
#include "kernels/gpu_shard.hpp"
#include "kernels/matrices.hpp"
#include "kernels/networks.hpp"
#include "kernels/test_functions.hpp"

namespace infogeo::cuda {

/// For the GPU that the calling thread has set. It makes a stream unless it is given a caller's.
std::unique_ptr<Gpu> make_device(const GpuCard& card, std::optional<cudaStream_t> callers);

std::unique_ptr<UploadChannel> make_upload_channel(Device& device, cudaStream_t compute, cudaStream_t input);
std::unique_ptr<GpuShard> make_shard(Device& device, const ShardShape& shape, cudaStream_t compute,
                                     cudaStream_t input);
std::unique_ptr<EvolutionKernels> make_evolution_kernels(Device& device, cudaStream_t stream);
std::unique_ptr<TestFunction> make_test_function(Device& device, const TestRecipe& recipe,
                                                 cudaStream_t stream);
std::unique_ptr<Timeline> make_timeline(cudaStream_t stream);
std::unique_ptr<CeilingKernels> make_ceiling_kernels(cudaStream_t stream);
template <class Real>
std::unique_ptr<DenseKernels<Real>> make_dense_kernels(Device& device, cudaStream_t stream,
                                                       LibraryKernels<Real>& batches);
template <class Real>
std::unique_ptr<MatrixKernels<Real>> make_matrix_kernels(Device& device, cudaStream_t stream,
                                                         LibraryKernels<Real>& library);
template <class Real>
std::unique_ptr<NetworkKernels<Real>> make_network_kernels(Device& device, cudaStream_t stream);

}  // namespace infogeo::cuda
