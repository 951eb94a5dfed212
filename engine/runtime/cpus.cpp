#include "engine/runtime/cpus.hpp"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <vector>

#include "engine/runtime/environment.hpp"

namespace infogeo {
namespace {

double container_cpu_quota() {
  std::ifstream limit("/sys/fs/cgroup/cpu.max");
  double quota = 0;
  double period = 0;
  return limit >> quota >> period && period > 0 ? std::ceil(quota / period) : HUGE_VAL;
}

}  // namespace

std::vector<int> allowed_cpus() {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  sched_getaffinity(0, sizeof mask, &mask);
  // With OMP_PROC_BIND this thread is already pinned to one place, and the others show only as places.
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cpus(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cpus.data());
    for (const int cpu : cpus) CPU_SET(cpu, &mask);
  }
  std::vector<int> allowed;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) allowed.push_back(cpu);
  }
  return allowed;
}

void run_this_thread_on(const std::vector<int>& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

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
