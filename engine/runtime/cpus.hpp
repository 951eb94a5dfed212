#pragma once

#include "engine/runtime/ranks.hpp"

namespace infogeo {

/// How many CPUs this rank was given: those it is bound to, divided among the ranks that share them, and no
/// more than Slurm or a container allows. OMP_NUM_THREADS overrides it. Collective.
int cpus_of_this_rank(const Ranks& ranks);

}  // namespace infogeo
