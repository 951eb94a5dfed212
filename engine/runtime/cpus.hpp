#pragma once

#include <vector>

#include "engine/runtime/ranks.hpp"

namespace infogeo {

/// The CPUs that this process may run on, in rising order.
std::vector<int> allowed_cpus();

void run_this_thread_on(const std::vector<int>& cpus);

/// How many CPUs this rank was given: those it is bound to, divided among the ranks that share them, and no
/// more than Slurm or a container allows. OMP_NUM_THREADS overrides it. Collective.
int cpus_of_this_rank(const Ranks& ranks);

}  // namespace infogeo
