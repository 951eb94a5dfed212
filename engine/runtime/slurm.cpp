#include "engine/runtime/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <string>

#include "engine/runtime/environment.hpp"
#include "engine/runtime/settings.hpp"

namespace infogeo {

/// A batch shell has Slurm's variables too, so only a launcher's own count.
bool launched_with_mpi() { return environment("PMIX_RANK") || environment("OMPI_COMM_WORLD_SIZE"); }

std::optional<std::string> slurm_step_lacks_pmix() {
  const Index tasks = environment_integer("SLURM_STEP_NUM_TASKS").value_or(1);
  if (tasks <= 1 || launched_with_mpi()) return std::nullopt;
  return fmt::format(
      "this Slurm step has {} tasks but no PMIx, so each would run the whole job alone\n"
      "Launch with 'srun --mpi=pmix', or with mpirun if 'srun --mpi=list' lacks it.",
      tasks);
}

bool slurm_allocated_a_gpu() {
  return environment("SLURM_STEP_GPUS") || environment("SLURM_JOB_GPUS") ||
         environment_integer("SLURM_GPUS_ON_NODE").value_or(0) > 0;
}

std::optional<double> slurm_seconds_left() {
  if (const auto end = environment_integer("SLURM_JOB_END_TIME"); end && *end > 0) {
    return static_cast<double>(*end - std::time(nullptr));
  }
  // Slurm before 23.02 does not export the end time.
  const auto job = environment_integer("SLURM_JOB_ID");
  if (!job) return std::nullopt;
  FILE* answer = popen(fmt::format("timeout 5 squeue -h -j {} -o %L 2>/dev/null", *job).c_str(), "r");
  if (answer == nullptr) return std::nullopt;
  char line[64] = {};
  std::string left = std::fgets(line, sizeof line, answer) != nullptr ? line : "";
  pclose(answer);
  std::erase_if(left, [](char character) { return character <= ' '; });
  return parse_duration(std::ranges::count(left, ':') == 1 ? "0:" + left : left);
}

}  // namespace infogeo
