#pragma once

#include <optional>

#include "kernels/core/view.hpp"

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

}  // namespace infogeo
