#pragma once

// The MPI that this build links: whether a launcher suits it, and how it starts.

#include <optional>
#include <string>

#include "engine/runtime/placement.hpp"

namespace infogeo {

bool mpi_has_started();
bool mpi_has_ended();

/// Starts MPI if the launcher started other processes too, unless the calling program has. Returns the
/// message if that cannot join them, so that each would run the whole job alone.
std::optional<std::string> join_launched_job(const Launcher& launcher);

/// Whether MPI may be given a GPU's memory.
bool mpi_is_cuda_aware();

}  // namespace infogeo
