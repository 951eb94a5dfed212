#pragma once

// A benchmark as JSON and as text, and an earlier one read back.

#include "drivers/commands/command.hpp"
#include "engine/bench/benchmark.hpp"

namespace infogeo::drivers {

/// How the job runs. A baseline must agree on these.
Json bench_setup(Runtime& runtime);

Json bench_json(const Benchmark& benchmark, Runtime& runtime);
std::string bench_text(const Benchmark& benchmark, Runtime& runtime);

/// The JSON of an earlier benchmark. What fails here throws an InputError that names the file.
class BaselineFile {
 public:
  explicit BaselineFile(std::string path);

  const Baseline& baseline() const { return baseline_; }

  void require_setup(const Json& setup) const { require_same(setup, json_); }
  /// False if the file lacks the workload.
  bool require_problem(const std::string& workload, const Attributes& problem) const;

 private:
  void require_same(const Json& now, const Json& then) const;
  double figure(const std::string& pointer) const;

  std::string path_;
  Json json_;
  Baseline baseline_;
};

}  // namespace infogeo::drivers
