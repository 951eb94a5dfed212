#pragma once

#include <string>
#include <utility>
#include <vector>

#include "engine/doctor/findings.hpp"
#include "engine/runtime/runtime.hpp"

namespace infogeo {

struct Diagnosis {
  std::vector<std::pair<std::string, std::string>> versions;  // on the root's node; empty if it has none
  std::string device;                                         // "cpu" or "cuda"; empty if none can be opened
  std::string simd;                                           // the level that CPU kernels take
  std::string collective;                                     // empty if none can be started
  std::vector<RankFacts> ranks;
  std::vector<Finding> findings;  // the worst first
  bool refused = false;           // an error is in how the job was launched or asked for
};

/// Starts what a job would start, and reports rather than throws. Collective.
Diagnosis diagnose(Runtime& runtime);

}  // namespace infogeo
