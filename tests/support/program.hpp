#pragma once

// Runs the program as a user would, through a shell.

#include <sys/types.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <string>

#include "tests/support/scratch.hpp"

namespace infogeo::test {

struct Outcome {
  int status = 0;  // 128 + the signal, if one ended it
  std::string out;
  std::string err;
};

/// A shell command in the background, with the program on its PATH and `mpi N` for a launcher on this host.
class Process {
 public:
  explicit Process(const std::string& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  void signal(int number) const;
  /// Throws after 90 seconds.
  Outcome wait();

 private:
  FILE* out_ = std::tmpfile();
  FILE* err_ = std::tmpfile();
  pid_t id_ = -1;
};

Outcome run(const std::string& command);

/// Adds --json, and throws unless the command succeeds and prints one object.
nlohmann::json succeed(const std::string& command);

/// Expects exit status 2, one message with all the `phrases`, and no change to the folder's list of files.
void expect_refusal(const std::string& command, const std::vector<std::string>& phrases);

/// Throws after a minute.
void wait_for_file(const std::string& path);

}  // namespace infogeo::test
