#include "tests/support/program.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <regex>
#include <thread>

namespace infogeo::test {
namespace {

std::string contents(FILE* file) {
  std::string text;
  char block[4096];
  for (ssize_t size = 0; (size = pread(fileno(file), block, sizeof block, std::ssize(text))) > 0;)
    text.append(block, size);
  return text;
}

}  // namespace

Process::Process(const std::string& command) {
  const std::string script = "export PATH='" INFOGEO_PROGRAM_DIR "':$PATH\n" +
                             std::regex_replace(command, std::regex("\\bmpi (\\d+)"),
                                                "'" INFOGEO_SOURCE_DIR "/jobs/mpirun-here.sh' -n $1");
  id_ = fork();
  if (id_ != 0) return;
  dup2(fileno(out_), STDOUT_FILENO);
  dup2(fileno(err_), STDERR_FILENO);
  execlp("bash", "bash", "-c", script.c_str(), nullptr);
  _exit(127);
}

Process::~Process() {
  if (id_ > 0) {
    signal(SIGTERM);
    waitpid(id_, nullptr, 0);
  }
  std::fclose(out_);
  std::fclose(err_);
}

void Process::signal(int number) const { kill(id_, number); }

Outcome Process::wait() {
  int status = 0;
  for (int waited = 0; waitpid(id_, &status, WNOHANG) == 0; ++waited) {
    if (waited == 90000) throw std::runtime_error("a command did not end: " + contents(err_));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  id_ = -1;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), contents(out_), contents(err_)};
}

Outcome run(const std::string& command) { return Process(command).wait(); }

nlohmann::json succeed(const std::string& command) {
  const Outcome outcome = run(command + " --json");
  if (outcome.status != 0)
    throw std::runtime_error(command + " gave " + std::to_string(outcome.status) + ": " + outcome.err);
  return nlohmann::json::parse(outcome.out);
}

void expect_refusal(const std::string& command, const std::vector<std::string>& phrases) {
  SCOPED_TRACE(command);
  const std::vector<std::string> before = files_here();
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 2) << outcome.err;
  EXPECT_EQ(outcome.out, "");
  for (const std::string& phrase : phrases) EXPECT_THAT(outcome.err, testing::HasSubstr(phrase));
  EXPECT_NE(outcome.err.find("infogeo: error"), std::string::npos);
  EXPECT_EQ(outcome.err.find("infogeo: error"), outcome.err.rfind("infogeo: error")) << outcome.err;
  EXPECT_EQ(files_here(), before);
}

void wait_for_file(const std::string& path) {
  for (int waited = 0; !std::filesystem::exists(path); ++waited) {
    if (waited == 30000) throw std::runtime_error(path + " did not appear");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace infogeo::test
