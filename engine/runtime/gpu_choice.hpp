#pragma once

// Which rank takes which GPU. GPUs go by UUID, since their numbers differ from rank to rank.

#include <string>
#include <vector>

#include "engine/runtime/ranks.hpp"
#include "kernels/cuda_module.hpp"

namespace infogeo {

/// For each rank, the place in its list of the GPU that it takes: the first that the fewest others have.
/// Where a node's ranks all see the same list, that is the rank on the node, modulo the length. No list is
/// empty.
std::vector<std::size_t> assign_gpus(const std::vector<std::vector<std::string>>& visible_to_rank);

/// The groups of two or more ranks that have the same GPU.
std::vector<std::vector<int>> ranks_sharing_a_gpu(const std::vector<std::string>& gpu_of_rank);

/// Collective. If any rank has no GPU, all throw an Error that says why.
std::unique_ptr<Gpu> open_this_ranks_gpu(const Ranks& ranks, std::optional<int> ordinal = {});

}  // namespace infogeo
