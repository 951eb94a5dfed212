#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace infogeo {

/// What went wrong, for a program that acts on it.
enum class ErrorCode {
  failure,       // not the user's doing: a full disk, a lost GPU
  bad_input,     // data that cannot be used, or settings that do not suit it or each other
  bad_setting,   // a setting that is unknown, missing or out of range
  unreadable,    // an input that is absent, or may not be read
  output_exists  // an output that is there already, and may not be replaced
};

/// How a face writes a setting, with one of its choices unless that is empty.
using Wording = std::function<std::string(std::string_view key, std::string_view choice)>;

/// A setting, for use in a message. Control characters fence it off from the prose and from users' text, so
/// each face can write it in its own way, and the message can travel between ranks as a string.
inline std::string key(std::string_view name, std::string_view choice = {}) {
  return std::string("\2").append(name).append("\37").append(choice).append("\3");
}

/// The command line's wording: --method svi.
inline std::string as_flag(std::string_view name, std::string_view choice) {
  std::string flag = name == "output" ? "-o" : std::string("--").append(name);
  return choice.empty() ? flag : flag.append(" ").append(choice);
}

/// A message with its settings written out.
inline std::string worded(std::string_view message, const Wording& wording = as_flag) {
  std::string text;
  for (std::size_t end = 0; (end = message.find('\3')) != std::string_view::npos;) {
    const std::size_t start = message.rfind('\2', end);
    const std::size_t middle = message.find('\37', start);
    if (middle < end) {
      text.append(message.substr(0, start));
      text += wording(message.substr(start + 1, middle - start - 1),
                      message.substr(middle + 1, end - middle - 1));
    } else {
      text.append(message.substr(0, end + 1));
    }
    message.remove_prefix(end + 1);
  }
  return text.append(message);
}

/// A failure that is not the user's doing. The program exits with 1.
/// The first line of a message says what failed and where; further lines say what to do.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, ErrorCode code = ErrorCode::failure)
      : std::runtime_error(worded(message)), message_(std::make_shared<std::string>(message)), code_(code) {}

  ErrorCode code() const { return code_; }
  /// The key of the first setting that the message names, such as "batch-axis"; or nothing.
  std::string setting() const {
    std::string first;
    worded(*message_, [&](std::string_view name, std::string_view /*choice*/) {
      if (first.empty()) first = name;
      return std::string();
    });
    return first;
  }
  /// The message before its settings are worded, for `worded` or for use in another message. `what()` has
  /// them as flags.
  const std::string& message() const { return *message_; }

 private:
  std::shared_ptr<const std::string> message_;  // shared, so that copying cannot throw
  ErrorCode code_;
};

/// Bad usage or bad input, a damaged file included. The program exits with 2.
class InputError : public Error {
 public:
  explicit InputError(const std::string& message, ErrorCode code = ErrorCode::bad_input)
      : Error(message, code) {}
};

}  // namespace infogeo
