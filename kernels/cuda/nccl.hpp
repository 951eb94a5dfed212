#pragma once

#include <cuda_runtime_api.h>

#include "kernels/cuda_module.hpp"

namespace infogeo::cuda {

std::string new_nccl_id();

/// Joins with the calling thread's GPU. All-reduces are queued on `stream`.
std::unique_ptr<NcclGroup> join_nccl(const NcclMember& member, const std::function<bool()>& give_up,
                                     cudaStream_t stream);

}  // namespace infogeo::cuda
