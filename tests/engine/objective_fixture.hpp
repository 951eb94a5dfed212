#pragma once

#include <algorithm>
#include <cmath>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "drivers/commands/evolution/options.hpp"
#include "kernels/core/error.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

/// Opens a user's objective of two parameters, and calls it as a run would.
class OwnObjective : public InScratchFolder {
 protected:
  void TearDown() override {
    objective.reset();
    InScratchFolder::TearDown();
  }

  static std::string example(const std::string& name) {
    return INFOGEO_TOP_FOLDER "/jobs/objectives/" + name;
  }

  static void write_script(const std::string& path, const std::string& body) {
    write_file(path, "#!/bin/sh\n" + body + "\n");
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  }

  static Index lines_in(const std::string& path) {
    return std::filesystem::exists(path) ? std::ranges::count(read_file(path), '\n') : 0;
  }

  /// Whether the processes listed in the file are gone, or zombies, within half a minute.
  static bool all_end(const std::string& path) {
    const Stopwatch clock;
    std::istringstream ids(read_file(path));
    for (std::string id; ids >> id;) {
      for (std::string status; std::getline(std::ifstream("/proc/" + id + "/stat"), status) &&
                               status.find(") Z") == std::string::npos;) {
        if (clock.seconds() > 30) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    }
    return true;
  }

  void open(const evolution::UserObjective& settings) {
    objective.reset();
    const evolution::ObjectiveChoice choice{.user = settings};
    choice.check();
    objective = open_user_objective(settings, {space, 8, output, resumes, runtime, overwrite, false, false,
                                               recorded_settings(choice)})
                    .objective;
  }

  /// Empty if it stopped.
  std::vector<double> evaluate(const std::vector<double>& points, Index first = 0) {
    const Index count = std::ssize(points) / space.size();
    std::vector<double> values(count);
    const bool done =
        objective->evaluate({{points.data(), {count, space.size()}}, first, should_stop}, values.data());
    return done ? values : std::vector<double>();
  }

  Ranks ranks;
  Runtime runtime{ranks, {DeviceChoice::cpu, 1, 0, true}};
  evolution::SearchSpace space = evolution::SearchSpace::around({0, 0}, 1);
  std::string output;
  bool resumes = false;
  bool overwrite = false;
  std::function<bool()> should_stop = [] { return false; };
  std::unique_ptr<evolution::Objective> objective;
};

}  // namespace infogeo::test
