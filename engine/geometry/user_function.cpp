#include "engine/geometry/user_function.hpp"

#include <fmt/ranges.h>
#include <poll.h>
#include <sys/socket.h>

#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/runtime/child.hpp"
#include "engine/runtime/signals.hpp"

namespace infogeo::geometry {
namespace {

std::vector<double> parse_answer_line(std::string_view line) {
  constexpr std::string_view blanks = " \t\r,";
  std::vector<double> numbers;
  for (std::size_t at = line.find_first_not_of(blanks); at != std::string_view::npos;) {
    const std::size_t end = line.find_first_of(blanks, at);
    std::string_view word = line.substr(at, end - at);
    if (word.starts_with('+')) word.remove_prefix(1);
    const std::optional<double> number = parse_number<double>(word);
    if (!number)
      throw input_error(
          "the program answered '{}', which is not a line of numbers\nHave it write all else to standard "
          "error.",
          excerpt(line));
    numbers.push_back(*number);
    at = line.find_first_not_of(blanks, end);
  }
  return numbers;
}

/// It talks over a socket, since writing to one that has closed need not raise SIGPIPE.
class AnsweringProgram {
 public:
  explicit AnsweringProgram(const std::string& command) : words_(split_words(command)) {
    words_[0] = find_program(words_[0]);
    start();
  }

  std::vector<double> ask(std::span<const double> numbers) {
    const std::string question = fmt::format("{}\n", fmt::join(numbers, " "));
    const std::size_t longest = 64 * numbers.size() + 4096;
    std::string_view unsent = question;
    std::string answer;
    const Stopwatch waiting;
    while (answer.find('\n') == std::string::npos && answer.size() <= longest) {
      throw_if_interrupted();
      pollfd watch{socket_.get(), static_cast<short>(POLLIN | (unsent.empty() ? 0 : POLLOUT)), 0};
      poll(&watch, 1, 100);
      unsent.remove_prefix(std::max<ssize_t>(
          send(socket_.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT), 0));
      receive(answer);
      if (waiting.seconds() > 10 && answer.empty() && !is_trusted_) {
        require_flushing();
        unsent = question;
      }
    }
    is_trusted_ = true;
    if (!unsent.empty() || answer.find('\n') != answer.size() - 1)
      throw input_error(
          "the program wrote '{}', which is not one line in answer to one\nHave it write all else to "
          "standard error.",
          excerpt(answer));
    answer.pop_back();
    return parse_answer_line(answer);
  }

 private:
  void start() {
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
      throw Error("cannot open a channel to the program");
    const Descriptor theirs(ends[1]);
    child_.reset();
    socket_ = Descriptor(ends[0]);
    child_.emplace(ChildSetup{words_, theirs.get(), theirs.get(), STDERR_FILENO});
  }

  /// A program that buffers ends at once when its input does. One that is merely slow is started again.
  void require_flushing() {
    shutdown(socket_.get(), SHUT_WR);
    if (child_->exits_within(0.5))
      throw InputError(
          "the program gave no answer in 10 s, until its input ended\nIt must answer each line as it comes, "
          "and flush its output.");
    is_trusted_ = true;
    start();
  }

  void receive(std::string& answer) {
    char bytes[4096];
    const ssize_t count = recv(socket_.get(), bytes, sizeof bytes, MSG_DONTWAIT);
    if (count > 0) answer.append(bytes, count);
    if (count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR))) return;
    throw input_error("the program {} without an answer\nIt must stay running, and answer each line.",
                      child_->exits_within(1) ? child_->fate() : "closed its output");
  }

  std::vector<std::string> words_;
  std::optional<Child> child_;
  Descriptor socket_;
  bool is_trusted_ = false;
};

}  // namespace

UserFunction UserFunctionSettings::open(const Runtime& runtime) const {
  if (callers && !command.empty()) throw input_error("give a function or {}, not both", key("command"));
  if (command.empty()) return callers;
  std::shared_ptr<AnsweringProgram> program;
  runtime.ranks().on_each([&] { program = std::make_shared<AnsweringProgram>(command); });
  return [program](std::span<const double> numbers) { return program->ask(numbers); };
}

}  // namespace infogeo::geometry
