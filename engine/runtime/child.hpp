#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "engine/io/descriptor.hpp"

namespace infogeo {

/// Splits at blanks, with a shell's quotes, backslashes and `~/`. Refuses what only a shell could do, and a
/// line without a word.
std::vector<std::string> split_words(std::string_view line);

/// The absolute path of a program, which is looked for in PATH unless its name has a slash.
std::string find_program(const std::string& name);

struct Pipe {
  Pipe();

  Descriptor reader;
  Descriptor writer;
};

struct ChildSetup {
  std::vector<std::string> words;  // the first is the program's path
  int input = -1;                  // descriptors; -1 for /dev/null
  int output = -1;
  int errors = -1;
  std::string folder;  // empty for ours
};

/// A program in a process group of its own. It and all that it started end when this is destroyed, and the
/// group also when our process dies, even by SIGKILL.
class Child {
 public:
  /// Throws an InputError if the program cannot be started.
  explicit Child(const ChildSetup& setup);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { end(); }

  /// Readable once the program has exited.
  int exit_descriptor() const { return exited_.get(); }
  bool exits_within(double seconds) const;

  /// These are for a program that has exited.
  bool succeeded() const { return status_ == 0 && signal_ == 0; }
  /// How it ended, such as "exited with status 3".
  std::string fate() const;
  /// Whether it was ended by a signal that schedulers send to every process of a job.
  bool was_told_to_stop() const;

 private:
  void await_exit();
  void end() noexcept;

  pid_t guard_ = 0;  // leads the group
  pid_t id_ = 0;
  Descriptor lifeline_;
  Descriptor exited_;
  std::atomic<int> status_ = 0;
  std::atomic<int> signal_ = 0;
  std::thread waiter_;  // since a cluster's kernel may be too old for pidfd_open
};

}  // namespace infogeo
