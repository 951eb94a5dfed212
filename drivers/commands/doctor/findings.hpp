#pragma once

// What is wrong with the place where a job runs, from facts alone.

#include <string>
#include <vector>

namespace infogeo {

struct RankFacts {
  std::string host;
  std::string version;     // of this program
  std::string simd;        // the best level
  std::vector<int> cpus;   // that the rank may run on
  std::vector<int> cores;  // for each of those, the first CPU of its physical core
  int threads = 1;
  int cpus_before_binding = 0;  // mpirun's own, if it bound the rank
  std::string gpu;              // its name; empty without one
  std::string gpu_model;
  std::string gpu_uuid;
  int visible_gpus = 0;
};

struct Finding {
  /// After a warning a job runs, but slower than it could. After an error it does not start.
  enum class Severity { note, warning, error };

  Severity severity;
  std::string problem;
  std::string advice;

  /// From a message in the program's format: the problem, then on further lines the cure.
  static Finding of_message(Severity severity, const std::string& message);
};

std::vector<Finding> judge_placement(const std::vector<RankFacts>& ranks);

/// Rising numbers as in "0-3,8".
std::string number_ranges(const std::vector<int>& numbers);

}  // namespace infogeo
