#include "engine/runtime/signals.hpp"

#include <atomic>
#include <csignal>
#include <utility>

#include "engine/io/output_file.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

std::atomic<bool> can_checkpoint;
std::atomic<bool> requested;
std::atomic<bool> interrupted;
thread_local StopQuestion* question = nullptr;

void on_signal(int signal) {
  const bool impatient = signal == SIGINT && interrupted.exchange(true);
  if (signal == SIGUSR1 || (can_checkpoint && !impatient)) {
    requested = true;
    return;
  }
  OutputFile::remove_leftovers();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void handle_signals() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  std::signal(SIGXFSZ, SIG_IGN);  // a write past the file size limit then fails like one to a full disk
}

void stop_on_signals() {
  can_checkpoint = true;
  if (question != nullptr) question->is_heeded = true;
}

bool stop_requested() { return requested || (question != nullptr && question->answer()); }

StopQuestion::StopQuestion(std::function<bool()> ask)
    : ask_(std::move(ask)), outer_(std::exchange(question, this)) {}
StopQuestion::~StopQuestion() { question = outer_; }

bool StopQuestion::answer() {
  if (yes_ || !ask_ || since_asked_.seconds() < 0.1) return yes_;
  yes_ = ask_();
  since_asked_ = {};
  return yes_;
}

void throw_if_interrupted() {
  if (question != nullptr && !question->is_heeded && question->answer()) throw Error("interrupted");
}

}  // namespace infogeo
