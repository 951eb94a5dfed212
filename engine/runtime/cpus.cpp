#include "engine/runtime/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <vector>

#include "engine/runtime/environment.hpp"
#include "kernels/core/affinity.hpp"

namespace infogeo {
namespace {

double container_cpu_quota() {
  std::ifstream limit("/sys/fs/cgroup/cpu.max");
  double quota = 0;
  double period = 0;
  return limit >> quota >> period && period > 0 ? std::ceil(quota / period) : HUGE_VAL;
}

}  // namespace

int cpus_of_this_rank(const Ranks& ranks) {
  const std::vector<int> allowed = allowed_cpus();
  std::vector<std::int64_t> claims(CPU_SETSIZE);
  for (const int cpu : allowed) claims[cpu] = 1;
  ranks.sum_on_node(claims);
  double share = 0;
  for (const int cpu : allowed) share += 1.0 / claims[cpu];
  share = std::min(share, container_cpu_quota() / ranks.local_size());
  if (const auto granted = environment_integer("SLURM_CPUS_PER_TASK"))
    share = std::min<double>(share, *granted);
  if (const auto asked = environment_integer("OMP_NUM_THREADS")) share = static_cast<double>(*asked);
  return static_cast<int>(std::clamp<double>(share + 1e-6, 1, CPU_SETSIZE));
}

}  // namespace infogeo
