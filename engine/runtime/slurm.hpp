#pragma once

#include <optional>
#include <string>

namespace infogeo {

/// Whether mpirun or `srun --mpi=pmix` started this process.
bool launched_with_mpi();

/// The message for a Slurm step whose tasks cannot find each other, if this is one.
std::optional<std::string> slurm_step_lacks_pmix();

bool slurm_allocated_a_gpu();

/// Seconds until Slurm ends this job, if we are in one that has a time limit.
std::optional<double> slurm_seconds_left();

}  // namespace infogeo
