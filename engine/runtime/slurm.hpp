#pragma once

#include <optional>

namespace infogeo {

bool slurm_allocated_a_gpu();

/// Seconds until the end that the job had when it started. Slurm exports that from 23.02 on.
std::optional<double> slurm_seconds_left_as_exported();

/// Seconds until Slurm now means to end this job, infinite without a limit; nothing if it does not answer.
std::optional<double> ask_slurm_for_seconds_left();

}  // namespace infogeo
