#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/evolution/objective.hpp"
#include "engine/evolution/objectives/objectives.hpp"

namespace infogeo::evolution {

/// How one try at a candidate ended.
struct Answer {
  double value = no_value;
  EvaluationStatus status = EvaluationStatus::ok;
  std::string failure;         // as in "the program exited with status 3"
  bool may_be_a_stop = false;  // a signal ended the program that may be on its way to us too
};

/// The answer that a program's text for a value makes.
Answer parse_answer(std::string_view text);

/// Has a program evaluate one candidate at a time, and never waits for it.
class Worker {
 public:
  virtual ~Worker() = default;

  /// `attempt` counts from 0.
  virtual void begin(Index number, Index attempt, Point point) = 0;
  /// Adds what to wait for until the next `advance`.
  virtual void watch(std::vector<pollfd>& descriptors) const = 0;
  /// Does what can be done now. With an answer, the worker is free again.
  virtual std::optional<Answer> advance() = 0;
  /// Is called now and then while there is no news.
  virtual void wait() {}
  /// Ends the program as a failure, and adds to `answer` what else is known.
  virtual void give_up(Answer& answer) = 0;
  /// Ends the program, and leaves no trace of the candidate.
  virtual void cancel() = 0;
  /// Says that no more candidates will come.
  virtual void dismiss() {}
  /// After that, throws if the answers turn out not to belong to their candidates.
  virtual void confirm_answers() {}
};

using Workers = std::vector<std::unique_ptr<Worker>>;

/// A worker whose program stays running, and answers a line with a line.
std::unique_ptr<Worker> make_command_worker(const std::vector<std::string>& words);
/// A rank's workers that start a program for each candidate. `input` is the template's text.
Workers make_run_workers(const UserObjective& settings, const ObjectiveContext& context,
                         const std::string& input);

/// A pool of workers of either kind as an objective, with its journal. Collective.
OpenObjective open_programs(const UserObjective& settings, const ObjectiveContext& context);

}  // namespace infogeo::evolution
