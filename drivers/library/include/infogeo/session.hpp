#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "infogeo/data.hpp"
#include "infogeo/environment.hpp"

namespace infogeo {

namespace library {
class SessionState;
}

/// An argument or flag of a command, by the name that its --help gives it. A list repeats the name.
struct Option {
  using Value = std::variant<bool, std::int64_t, double, std::string, ArrayView, std::vector<std::string>,
                             Counts, File, InMemory>;

  std::string name;
  Value value;
  std::string label{};  // NOLINT(readability-redundant-member-init): what messages call data in memory
};
using Options = std::vector<Option>;

struct Result {
  /// What the command prints with --json.
  std::string json;
  /// The command line's exit status: 0, or 75 after a time limit, or 1 for a failed check.
  int status = 0;
  std::vector<std::string> warnings;  // on the first rank

  /// The parts of an array result, the first of which is "result". They lie on the GPU if an input did.
  std::map<std::string, Array> arrays;
  /// Parts that are text. If there is an array of the same name, it holds each item's place in the list.
  std::map<std::string, std::vector<std::string>> texts;
  /// Other outputs, by the name of their option.
  std::map<std::string, File> files;
  /// The warnings before their settings are worded, as Error::message has them.
  std::vector<std::string> warning_messages;

  /// A key of `json`; null gives NaN. They throw if it is missing or of another type.
  double number(const std::string& key) const;
  std::vector<double> numbers(const std::string& key) const;
  std::string text(const std::string& key) const;
};

/// Gives each candidate its value. `points` has one candidate after another. A value that is not finite ranks
/// last.
using BatchObjective = std::function<void(std::span<const double> points, std::span<double> values)>;

/// Answers some numbers with others, in place of a command's --command.
using Function = std::function<std::vector<double>(std::span<const double>)>;

/// The ranks that work together, and their device. Every rank makes the same calls with the same data, takes
/// its share of the work, and gets the whole result. Calls from several threads take turns.
///
/// Bad input throws InputError and other failures Error, on all ranks. If one rank fails while the others are
/// at work, it prints the message and ends the job.
class Session {
 public:
  /// All ranks of the job, or this process if it has no launcher. A program that calls MPI_Init does so
  /// first.
  Session();
  /// The ranks of `MPI_Comm_c2f(communicator)`.
  explicit Session(int communicator);
  /// This process alone.
  struct Alone {};
  explicit Session(Alone alone);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();
  /// Waits for the other ranks, whose calls throw from now on. Later calls here work alone. The destructor
  /// does this.
  void close();
  /// For a rank that cannot go on. Unless all ranks call it within seconds, it prints `message` and ends the
  /// job.
  void fail(const std::string& message);

  int rank() const;
  int size() const;
  /// Every rank gets the first rank's text.
  std::string broadcast(std::string text);

  /// Runs a command of the program, such as "lda train". It shows no progress unless "quiet" is false.
  Result run(const std::string& command, const Options& options);
  /// Runs "simplex flow" or "family divergence" with the caller's function. An exception of the function
  /// comes out of this call.
  Result run(const std::string& command, const Options& options, const Function& function);
  /// Runs "policy train", "policy eval" or "nes minimize" in the caller's environment, in place of --env.
  Result play(const std::string& command, const Options& options, const Environment& environment);
  /// "nes minimize" of a function. An exception that it throws stops the search, and comes out of this call.
  Result minimize(const BatchObjective& objective, const Options& options);

  /// During a call, this is asked ten times a second. If it says yes, a long job with an output file
  /// checkpoints and returns the status 75; any other call throws.
  void stop_when(std::function<bool()> wanted);

  /// The datasets of one of our files, but for its /state, with its attributes as `json`. Not collective.
  Result read(const File& file);
  Result read(const std::string& path);
  /// The first rank writes the file, whole or not at all.
  void save(const File& file, const std::string& path, bool overwrite = false);
  void save(const Counts& corpus, const std::string& path, bool overwrite = false);
  /// Copies the "corpus" to the "output", with more about its documents. Each of "columns" is a list of
  /// texts, whose label becomes the column's name; "id", "title" and "label" are such lists too. Empty is
  /// missing.
  Result annotate(const Options& options);
  /// A copy of an array in row-major order, on that GPU or else on the host. Not collective.
  Array copy(const ArrayView& array, std::optional<int> gpu = {});

 private:
  friend class Optimiser;

  std::shared_ptr<library::SessionState> state_;
};

/// One of a command's arguments or flags.
struct OptionHelp {
  std::string name;
  std::string help;
  std::string default_text;
  std::vector<std::string> choices;
  bool is_positional = false;
};

std::vector<std::string> command_names();
std::vector<OptionHelp> command_options(const std::string& command);
std::string version();

}  // namespace infogeo
