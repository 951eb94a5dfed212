#include "engine/runtime/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <string>

#include "engine/runtime/clock.hpp"
#include "engine/runtime/environment.hpp"

namespace infogeo {

bool slurm_allocated_a_gpu() {
  return environment("SLURM_STEP_GPUS") || environment("SLURM_JOB_GPUS") ||
         environment_integer("SLURM_GPUS_ON_NODE").value_or(0) > 0;
}

std::optional<double> slurm_seconds_left_as_exported() {
  const Index end = environment_integer("SLURM_JOB_END_TIME").value_or(0);
  return end > 0 ? std::optional<double>(end - std::time(nullptr)) : std::nullopt;
}

std::optional<double> ask_slurm_for_seconds_left() {
  const auto job = environment_integer("SLURM_JOB_ID");
  if (!job) return std::nullopt;
  // An array's own number stands for all its tasks.
  const auto array = environment_integer("SLURM_ARRAY_JOB_ID");
  const auto task = environment_integer("SLURM_ARRAY_TASK_ID");
  const std::string id = array && task ? fmt::format("{}_{}", *array, *task) : std::to_string(*job);
  FILE* answer = popen(fmt::format("timeout 5 squeue -h -j {} -o %L 2>/dev/null", id).c_str(), "r");
  if (answer == nullptr) return std::nullopt;
  char line[64] = {};
  // NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): other threads need this answer too
  std::string left = std::fgets(line, sizeof line, answer) != nullptr ? line : "";
  pclose(answer);
  std::erase_if(left, [](char character) { return character <= ' '; });
  if (left == "UNLIMITED") return HUGE_VAL;
  return parse_duration(std::ranges::count(left, ':') == 1 ? "0:" + left : left);
}

}  // namespace infogeo
