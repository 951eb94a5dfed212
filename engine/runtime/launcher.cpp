#include "engine/runtime/launcher.hpp"

#include "engine/runtime/environment.hpp"

namespace infogeo {

/// A launcher may run in a Slurm step, whose variables it passes on, so Slurm's come last. A batch shell has
/// SLURM_NTASKS and SLURM_PROCID too, but no step.
Launcher Launcher::of_this_process() {
  const std::optional<Index> pmix_rank = environment_integer("PMIX_RANK");
  const bool is_slurms_pmix = environment("PMIX_NAMESPACE").value_or("").starts_with("slurm.pmix");
  const std::optional<Index> step_size = environment_integer("SLURM_STEP_NUM_TASKS");
  if (const auto ranks = environment_integer("OMPI_COMM_WORLD_SIZE"))
    return {Protocol::pmix, environment_integer("OMPI_COMM_WORLD_RANK").value_or(0), ranks};
  if (pmix_rank && !is_slurms_pmix) return {Protocol::pmix, *pmix_rank, std::nullopt};
  for (const char* variable : {"PMI_RANK", "PMI_ID"}) {
    if (const auto pmi_rank = environment_integer(variable))
      return {Protocol::pmi, *pmi_rank, environment_integer("PMI_SIZE")};
  }
  if (pmix_rank) return {Protocol::pmix, *pmix_rank, step_size};
  if (step_size) return {Protocol::none, environment_integer("SLURM_PROCID").value_or(0), step_size};
  return {};
}

}  // namespace infogeo
