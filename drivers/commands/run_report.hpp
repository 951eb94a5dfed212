#pragma once

#include "drivers/commands/command.hpp"
#include "engine/runtime/run_loop.hpp"

namespace infogeo::drivers {

/// Throws unless the run's checkpoint has its seed, and the value of each listed setting that shapes the
/// result.
inline void require_same(const Run& run, SettingList& list) {
  Index seed = run.seed();
  list.integer("seed", seed, {0}, "");
  list.require_same(run.checkpoint()->attributes(), run.checkpoint()->name());
}

template <class Settings>
void require_same(const Run& run, Settings settings) {
  SettingList list;
  list.include(settings);
  require_same(run, list);
}

/// Ends a long job's report with what all of them say.
inline void report_run(const RunResult& run, Runtime& runtime, Report& report) {
  report.json.update({{"steps", run.steps},
                      {"seconds", run.seconds},
                      {"complete", run.status.complete},
                      {"stop_reason", run.status.stop_reason},
                      {"device", run.items > 0 ? runtime.computing_device() : runtime.device().kind()},
                      {"ranks", runtime.ranks().size()}});
  if (run.status.complete) return;
  report.status = stopped_early;
  report.text += "There is a checkpoint; add --resume to go on.\n";
}

}  // namespace infogeo::drivers
