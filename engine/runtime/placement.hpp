#pragma once

// Where a rank runs: who started it, and which CPUs and GPU it has.

#include <optional>
#include <string>
#include <vector>

#include "engine/runtime/ranks.hpp"
#include "kernels/core/view.hpp"
#include "kernels/cuda_module.hpp"

namespace infogeo {

/// What the program that started this process says of the job, before MPI is asked.
struct Launcher {
  /// How the processes can find each other.
  enum class Protocol {
    none,  // no launcher, or srun without --mpi
    pmix,  // Open MPI's mpirun, or srun --mpi=pmix
    pmi,   // the mpiexec of MPICH or Intel MPI, or srun --mpi=pmi2
  };

  Protocol protocol = Protocol::none;
  Index rank = 0;
  std::optional<Index> size = 1;  // some launchers tell only MPI

  static Launcher of_this_process();

  bool may_have_peers() const { return size != 1; }
  bool has_peers() const { return rank > 0 || size.value_or(1) > 1; }
};

/// How many CPUs this rank was given: those it is bound to, divided among the ranks that share them, and no
/// more than Slurm or a container allows. OMP_NUM_THREADS overrides it. Collective.
int cpus_of_this_rank(const Ranks& ranks);

// Which rank takes which GPU. GPUs go by UUID, since their numbers differ from rank to rank.

/// For each rank, the place in its list of the GPU that it takes: the first that the fewest others have.
/// Where a node's ranks all see the same list, that is the rank on the node, modulo the length. No list is
/// empty.
std::vector<std::size_t> assign_gpus(const std::vector<std::vector<std::string>>& visible_to_rank);

/// The groups of two or more ranks that have the same GPU.
std::vector<std::vector<int>> ranks_sharing_a_gpu(const std::vector<std::string>& gpu_of_rank);

/// Collective. If any rank has no GPU, all throw an Error that says why.
std::unique_ptr<Gpu> open_this_ranks_gpu(const Ranks& ranks, std::optional<int> ordinal = {});

}  // namespace infogeo
