#include "engine/runtime/placement.hpp"

#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>
#include <vector>

#include "engine/runtime/environment.hpp"
#include "kernels/core/affinity.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

std::optional<Launcher> pmi_launcher() {
  const std::optional<Index> rank = environment_integer(environment("PMI_RANK") ? "PMI_RANK" : "PMI_ID");
  if (!rank) return std::nullopt;
  return Launcher{Launcher::Protocol::pmi, *rank, environment_integer("PMI_SIZE")};
}

bool has_pmi_connection() {
  struct stat file{};
  const auto descriptor = static_cast<int>(environment_integer("PMI_FD").value_or(-1));
  return environment("PMI_PORT") ||
         (descriptor >= 0 && fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode));
}

}  // namespace

/// Launchers nest, and each passes on the variables of those around it: mpiexec may run in a Slurm step, and
/// srun in a shell that another srun started. The innermost counts. A batch shell has SLURM_NTASKS and
/// SLURM_PROCID too, but no step.
Launcher Launcher::of_this_process() {
  const std::optional<Index> pmix_rank = environment_integer("PMIX_RANK");
  const std::optional<Launcher> pmi = pmi_launcher();
  // An Open MPI that started alone, as mpi4py's does under such a launcher, has set PMIx's variables itself.
  if (pmi && pmi->has_peers() && has_pmi_connection()) return *pmi;
  if (!environment("PMIX_NAMESPACE").value_or("").starts_with("slurm.pmix")) {
    if (const auto ranks = environment_integer("OMPI_COMM_WORLD_SIZE"))
      return {Protocol::pmix, environment_integer("OMPI_COMM_WORLD_RANK").value_or(0), ranks};
    if (pmix_rank) return {Protocol::pmix, *pmix_rank, std::nullopt};
  }
  const std::optional<Index> step_size = environment_integer("SLURM_STEP_NUM_TASKS");
  if (pmi) {
    const bool is_own = step_size.value_or(1) == 1 || (pmi->size == step_size && !pmix_rank);
    if (is_own || has_pmi_connection()) return *pmi;
  }
  if (pmix_rank) return {Protocol::pmix, *pmix_rank, step_size};
  if (step_size) return {Protocol::none, environment_integer("SLURM_PROCID").value_or(0), step_size};
  return {};
}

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

std::vector<std::size_t> assign_gpus(const std::vector<std::vector<std::string>>& visible_to_rank) {
  // Those with the least choice go first.
  std::vector<std::size_t> turns(visible_to_rank.size());
  std::iota(turns.begin(), turns.end(), 0);
  std::ranges::stable_sort(turns, {}, [&](std::size_t rank) { return visible_to_rank[rank].size(); });

  std::map<std::string, int> takers;
  std::vector<std::size_t> places(turns.size());
  for (const std::size_t rank : turns) {
    const std::vector<std::string>& visible = visible_to_rank[rank];
    const auto chosen =
        std::ranges::min_element(visible, {}, [&](const std::string& gpu) { return takers[gpu]; });
    ++takers[*chosen];
    places[rank] = chosen - visible.begin();
  }
  return places;
}

std::vector<std::vector<int>> ranks_sharing_a_gpu(const std::vector<std::string>& gpu_of_rank) {
  std::map<std::string, std::vector<int>> ranks_of_gpu;
  for (int rank = 0; rank < std::ssize(gpu_of_rank); ++rank) ranks_of_gpu[gpu_of_rank[rank]].push_back(rank);
  std::vector<std::vector<int>> groups;
  for (const auto& [gpu, ranks] : ranks_of_gpu) {
    if (ranks.size() > 1) groups.push_back(ranks);
  }
  std::ranges::sort(groups);
  return groups;
}

std::unique_ptr<Gpu> open_this_ranks_gpu(const Ranks& ranks, std::optional<int> ordinal) {
  std::vector<GpuCard> cards;
  ranks.try_on_each([&] {
    cards = cuda_module().visible_gpus();
    std::erase_if(cards, [&](const GpuCard& card) { return ordinal && card.ordinal != *ordinal; });
    if (cards.empty()) throw Error("there is no GPU " + std::to_string(*ordinal));
  });

  std::string mine;
  for (const GpuCard& card : cards) mine += card.uuid + " ";
  std::vector<std::vector<std::string>> visible_to_rank;
  for (const std::string& list : ranks.from_each(mine)) {
    std::istringstream uuids(list);
    visible_to_rank.emplace_back(std::istream_iterator<std::string>(uuids),
                                 std::istream_iterator<std::string>());
  }

  std::unique_ptr<Gpu> gpu;
  ranks.try_on_each([&] { gpu = cuda_module().open(cards[assign_gpus(visible_to_rank)[ranks.rank()]]); });
  return gpu;
}

}  // namespace infogeo
