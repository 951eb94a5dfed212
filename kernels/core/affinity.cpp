#include "kernels/core/affinity.hpp"

#include <omp.h>
#include <sched.h>

namespace infogeo {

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

}  // namespace infogeo
