#include "engine/runtime/launcher.hpp"

#include <sys/stat.h>

#include "engine/runtime/environment.hpp"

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

}  // namespace infogeo
