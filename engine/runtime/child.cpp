#include "engine/runtime/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "engine/runtime/environment.hpp"

#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

bool is_runnable(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const std::string_view rest = line.substr(at + 1);
    if (quote != '\'' && letter == '\\' && rest.starts_with('\n')) {
      ++at;
      continue;
    }
    if (quote == 0 && is_among(letter, " \t\r\n")) {
      in_word = false;
      continue;
    }
    const bool begins_word = !std::exchange(in_word, true);
    if (begins_word) words.emplace_back();
    if (quote == 0 ? is_among(letter, "'\"") : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (letter == '\\' && !rest.empty() &&
               (quote == 0 || (quote == '"' && is_among(rest[0], "\"\\$`")))) {
      words.back() += line[++at];
    } else if (quote == 0 && is_among(letter, "|&;<>`$")) {
      throw input_error(
          "the '{}' in \"{}\" needs a shell, and none is used\nPut the line in a script, or quote the "
          "character to pass it on.",
          letter, line);
    } else if (begins_word && letter == '~' && rest.starts_with('/')) {
      words.back() += environment("HOME").value_or("~");
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) throw input_error("a quote is never closed in: {}\nAdd the missing {}.", line, quote);
  if (words.empty()) throw InputError("the objective's command line is blank\nGive 'PROGRAM ARGS'.");
  return words;
}

std::string find_program(const std::string& name) {
  const bool is_path = name.find('/') != std::string::npos;
  if (is_path && is_runnable(name)) return std::filesystem::absolute(name);
  std::istringstream folders(is_path ? "" : environment("PATH").value_or("/usr/bin:/bin"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const std::filesystem::path candidate = std::filesystem::path(folder) / name;
    if (is_runnable(candidate)) return std::filesystem::absolute(candidate);
  }
  const auto refusal = [&](const std::string& why) {
    return InputError(fmt::format("cannot start '{}': {}", name, why));
  };
  if (is_runnable(name))
    throw refusal(fmt::format("it is not in PATH\nWrite ./{} for the one in this folder.", name));
  if (std::error_code ignored; std::filesystem::exists(name, ignored))
    throw refusal("it is not executable\nUse chmod +x, or put its interpreter before it.");
  if (name.find('=') != std::string::npos)
    throw refusal("it is no program\nTo set a variable, put 'env' before it.");
  throw refusal(is_path ? "there is no such file\nGive its path from the folder in which infogeo starts."
                        : "it is not in PATH\nCheck its name, or give its path.");
}

namespace {

[[noreturn]] void fail_for_resources(int error) {
  throw Error(fmt::format(
      "cannot start another program: {}\nUse fewer {}, or raise the limits that 'ulimit -a' shows.",
      std::strerror(error), key("workers")));
}

/// With the launcher's variables, a program that uses MPI would take itself for one of our ranks.
std::vector<std::string> child_environment(const std::string& folder) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const auto begins = [&](const char* prefix) { return variable.starts_with(prefix); };
    if (begins("PMIX_") || begins("PMI_") || begins("OMPI_") || begins("ORTE_") || begins("PRTE_")) continue;
    variables.emplace_back(begins("PWD=") && !folder.empty() ? "PWD=" + folder : variable);
  }
  // A program's answers must not wait in its buffers.
  variables.insert(variables.end(), {"PYTHONUNBUFFERED=1", "GFORTRAN_UNBUFFERED_PRECONNECTED=y"});
  return variables;
}

std::vector<char*> as_c_list(const std::vector<std::string>& texts) {
  std::vector<char*> list;
  for (const std::string& text : texts) list.push_back(const_cast<char*>(text.c_str()));
  list.push_back(nullptr);
  return list;
}

/// Never forks, which is not safe beside MPI's registered memory. A `group` of 0 is a new one.
pid_t spawn(const ChildSetup& setup, pid_t group) {
  const std::vector<std::string> variables = child_environment(setup.folder);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = 0;
  for (const int source : {setup.input, setup.output, setup.errors}) {
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&actions, source, target++);
    }
  }
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&actions, target);  // MPI and HDF5 leave theirs open
#endif
  if (!setup.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, setup.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  pid_t id = 0;
  const int error = posix_spawn(&id, setup.words[0].c_str(), &actions, &attributes,
                                as_c_list(setup.words).data(), as_c_list(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return id;
  if (error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE) fail_for_resources(error);
  throw input_error(
      "cannot start '{}': {}\n{}", setup.words[0], std::strerror(error),
      error == E2BIG
          ? fmt::format("Pass the parameters in a {}.", key("template"))
          : "A script must begin with #! and an interpreter that exists, and have Unix line ends.");
}

/// A shell that kills its own group when a pipe closes whose other end we alone hold. It is given no text of
/// the user's.
pid_t spawn_guard(const Pipe& lifeline) {
  return spawn({{"/bin/sh", "-c", "trap '' HUP INT TERM USR1 USR2; read -r never; kill -s KILL 0"},
                lifeline.reader.get()},
               0);
}

/// Reaches those that have left the group, as the children of `timeout` and `mpirun` do.
void kill_with_descendants(pid_t root) {
  std::vector<pid_t> family{root};
  for (std::size_t next = 0; next < family.size(); ++next) {
    kill(family[next], SIGSTOP);  // so that it starts no more
    std::error_code gone;
    for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", family[next]), gone), end;
         !gone && thread != end; thread.increment(gone)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child && child > 0;) family.push_back(child);
    }
  }
  for (const pid_t member : family) kill(member, SIGKILL);
}

void reap(pid_t id) {
  while (waitpid(id, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

Pipe::Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_for_resources(errno);
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

Child::Child(const ChildSetup& setup) : exited_(eventfd(0, EFD_CLOEXEC)) {
  if (!exited_.is_open()) fail_for_resources(errno);
  Pipe lifeline;
  guard_ = spawn_guard(lifeline);
  lifeline_ = std::move(lifeline.writer);
  try {
    id_ = spawn(setup, guard_);
    waiter_ = std::thread([this] { await_exit(); });
  } catch (...) {
    end();
    throw;
  }
}

/// Leaves it unreaped, so that its id cannot pass to another process while we may still signal it.
void Child::await_exit() {
  siginfo_t info{};
  while (waitid(P_PID, id_, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  (info.si_code == CLD_EXITED ? status_ : signal_) = info.si_status;
  eventfd_write(exited_.get(), 1);
}

bool Child::exits_within(double seconds) const {
  pollfd exit{exited_.get(), POLLIN, 0};
  return poll(&exit, 1, static_cast<int>(std::max(0.0, seconds) * 1000)) > 0;
}

std::string Child::fate() const {
  if (signal_ == 0) return fmt::format("exited with status {}", status_.load());
  return fmt::format("was ended by signal {} ({})", signal_.load(), strsignal(signal_));
}

bool Child::was_told_to_stop() const {
  const int signal = signal_ != 0 ? signal_.load() : status_ - 128;  // as a shell reports it
  return signal == SIGTERM || signal == SIGINT || signal == SIGUSR1 || signal == SIGKILL;
}

void Child::end() noexcept {
  if (id_ > 0) {
    if (!exits_within(0)) kill_with_descendants(id_);
    kill(-id_, SIGKILL);  // it may have made a group of its own
  }
  kill(-guard_, SIGKILL);
  if (waiter_.joinable()) waiter_.join();
  if (id_ > 0) reap(id_);
  reap(guard_);
}

}  // namespace infogeo
