// A program that stays running, and answers a line with a line.

#include <fcntl.h>
#include <fmt/ranges.h>

#include <csignal>

#include "engine/evolution/objectives/worker.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/runtime/child.hpp"
#include "engine/runtime/clock.hpp"

namespace infogeo::evolution {
namespace {

constexpr std::size_t longest_answer = 4096;
constexpr double seconds_to_leave = 1;
constexpr double first_patience = 10;

/// Writes like `write`, but a reader that has gone does not kill us. The handling of SIGPIPE stays as it is.
ssize_t write_without_sigpipe(int descriptor, std::string_view bytes) {
  sigset_t broken_pipe;
  sigset_t before;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
  const ssize_t written = write(descriptor, bytes.data(), bytes.size());
  const int error = errno;
  const timespec at_once{};
  if (written != std::ssize(bytes)) sigtimedwait(&broken_pipe, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error;
  return written;
}

class CommandWorker final : public Worker {
 public:
  explicit CommandWorker(std::vector<std::string> words) : words_(std::move(words)) {}
  CommandWorker(const CommandWorker&) = delete;
  CommandWorker& operator=(const CommandWorker&) = delete;
  ~CommandWorker() override {
    if (child_) child_->exits_within(seconds_to_leave - since_dismissal_.seconds());
  }

  void begin(Index /*number*/, Index /*attempt*/, Point point) override {
    question_ = fmt::format("{}\n", fmt::join(point, " "));
    since_question_ = {};
    if (child_ && (!input_.is_open() || child_->exits_within(0))) child_.reset();
    if (child_) {
      receive();
      refuse_surplus();
    } else {
      start();
    }
    unsent_ = question_;
    send();
    wait();
  }

  void watch(std::vector<pollfd>& descriptors) const override {
    descriptors.push_back({child_->exit_descriptor(), POLLIN, 0});
    descriptors.push_back({output_.get(), POLLIN, 0});
    if (!unsent_.empty()) descriptors.push_back({input_.get(), POLLOUT, 0});
  }

  std::optional<Answer> advance() override {
    const bool exited = child_->exits_within(0);  // asked first, so that its last words are then in the pipe
    send();
    receive();
    const bool silent = exited || !output_.is_open();
    if (received_.size() > longest_answer || received_.find('\n') != std::string::npos)
      return take_answer(silent);
    if (!silent) return std::nullopt;

    Answer failure{no_value, EvaluationStatus::crashed, "the program closed its output without an answer"};
    if (child_->exits_within(0.25)) {
      if (child_->succeeded() && !received_.empty())
        return take_answer(silent);                // it lacks only the line's end
      if (child_->succeeded() && has_answered_) {  // it was leaving anyway, so the candidate is not to blame
        start();
        unsent_ = question_;
        return std::nullopt;
      }
      failure.failure = fmt::format("the program {} without an answer", child_->fate());
      failure.may_be_a_stop = child_->was_told_to_stop();
    }
    cancel();
    return failure;
  }

  /// A program that buffers its output, or its input, answers only when that input ends.
  void wait() override {
    if (has_answered_ || !unsent_.empty() || !input_.is_open() || since_question_.seconds() < patience_)
      return;
    input_ = Descriptor();
    since_dismissal_ = {};
  }

  void give_up(Answer& answer) override {
    if (!has_answered_) answer.failure += "; it must flush its output after each line";
    cancel();
  }

  void cancel() override { child_.reset(); }

  void dismiss() override {
    if (input_.is_open()) since_dismissal_ = {};
    input_ = Descriptor();
  }

  /// After one stray number each answer comes a candidate late, which only the last one shows.
  void confirm_answers() override {
    if (!child_) return;
    child_->exits_within(seconds_to_leave + longest_seconds_ - since_dismissal_.seconds());
    receive();
    const std::string line = received_.substr(0, received_.find_first_of("\r\n"));
    if (parse_answer(line).status != EvaluationStatus::unreadable) refuse_surplus();
  }

 private:
  void start() {
    Pipe in;
    Pipe out;
    child_.emplace(ChildSetup{words_, in.reader.get(), out.writer.get(), STDERR_FILENO});
    input_ = std::move(in.writer);
    output_ = std::move(out.reader);
    for (const int ours : {input_.get(), output_.get()}) fcntl(ours, F_SETFL, O_NONBLOCK);
    received_.clear();
    has_answered_ = false;
  }

  void send() {
    if (unsent_.empty()) return;
    const ssize_t written = write_without_sigpipe(input_.get(), unsent_);
    if (written >= 0) {
      unsent_.remove_prefix(written);
    } else if (errno != EAGAIN && errno != EINTR) {
      unsent_ = {};  // its exit, or the time-out, will say more
    }
  }

  /// Reads once, so that a program that never stops writing cannot hold us.
  void receive() {
    if (!output_.is_open()) return;
    char bytes[longest_answer];
    const ssize_t count = read(output_.get(), bytes, sizeof bytes);
    if (count == 0) output_ = Descriptor();
    if (count > 0) received_.append(bytes, count);
    drop_blanks();
  }

  void drop_blanks() { received_.erase(0, received_.find_first_not_of(" \t\r\n")); }

  Answer take_answer(bool silent) {
    const std::size_t end = std::min(received_.find('\n'), received_.size());
    const bool whole = end < received_.size();
    Answer answer =
        parse_answer(std::string_view(received_).substr(0, received_.find_last_not_of("\r\n", end) + 1));
    received_.erase(0, end);
    drop_blanks();
    if (input_.is_open()) {
      patience_ = HUGE_VAL;
    } else {  // an answer at once shows that it was waiting, and a later one only that it is slow
      patience_ =
          since_dismissal_.seconds() < seconds_to_leave || patience_ == 0 ? 0 : 2 * since_question_.seconds();
    }
    has_answered_ = true;
    longest_seconds_ = std::max(longest_seconds_, since_question_.seconds());
    // After any of these, the next line could not be matched to the next candidate.
    if (answer.status == EvaluationStatus::unreadable || silent || !whole || !unsent_.empty()) {
      cancel();
    } else {
      refuse_surplus();
    }
    return answer;
  }

  void refuse_surplus() const {
    if (received_.empty()) return;
    throw input_error(
        "the program wrote '{}' after its answer, so values could go to the wrong candidates\nHave it write "
        "one line for each candidate, and all else to standard error.",
        excerpt(received_.substr(0, received_.find('\n'))));
  }

  std::vector<std::string> words_;
  Descriptor input_;
  Descriptor output_;
  std::optional<Child> child_;
  std::string question_;
  std::string_view unsent_;
  std::string received_;
  bool has_answered_ = false;
  double longest_seconds_ = 0;
  double patience_ = first_patience;  // seconds until the input is ended, if no answer has come
  Stopwatch since_question_;
  Stopwatch since_dismissal_;
};

}  // namespace

std::unique_ptr<Worker> make_command_worker(const std::vector<std::string>& words) {
  return std::make_unique<CommandWorker>(words);
}

}  // namespace infogeo::evolution
