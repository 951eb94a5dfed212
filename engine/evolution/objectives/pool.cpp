#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "engine/evolution/objectives/journal.hpp"
#include "engine/evolution/objectives/program_files.hpp"
#include "engine/evolution/objectives/worker.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/runtime/child.hpp"

namespace infogeo::evolution {
namespace {

constexpr double seconds_between_stop_checks = 0.05;

/// The usual soft limit of 1,024 would do for only some 250 workers.
void allow_descriptors(rlim_t count) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count) return;
  limit.rlim_cur = std::min(count, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// One rank's programs. Each candidate goes to whichever is free.
class WorkerPool final : public Objective {
 public:
  /// The journal may be null.
  WorkerPool(Workers workers, const UserObjective& settings, std::unique_ptr<Journal> journal,
             std::optional<SharedFiles> shared);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() override;

  bool runs_programs() const override { return true; }
  bool evaluate(const Candidates& candidates, double* values) override;
  void require_own_values(const Candidates& candidates, const double* values, const Ranks& ranks) override;
  void finish() override;
  std::string last_failure() const override { return last_failure_; }

 private:
  struct Seat {
    std::unique_ptr<Worker> worker;
    std::optional<Index> row;  // of the candidate in hand
    Index attempt = 0;
    Stopwatch clock;
    bool has_news = false;
  };

  std::vector<Index> recall(const Candidates& candidates, double* values);
  static void begin(Seat& seat, const Candidates& candidates, Index row, Index attempt);
  void wait_for_news();
  std::optional<Answer> answer_of(Seat& seat) const;
  void settle(Seat& seat, const Answer& answer, const Candidates& candidates, double* values);
  double value_alone(const Candidates& candidates, Index row);
  void cancel_all();

  std::vector<Seat> seats_;
  double timeout_;
  Index retries_;
  bool stops_on_failure_;
  std::unique_ptr<Journal> journal_;
  std::optional<SharedFiles> shared_;  // if there are several workers
  std::string last_failure_;
  Index generations_ = 0;  // that were checked for shared values
};

WorkerPool::WorkerPool(Workers workers, const UserObjective& settings, std::unique_ptr<Journal> journal,
                       std::optional<SharedFiles> shared)
    : timeout_(settings.eval_timeout.value_or(std::numeric_limits<double>::infinity())),
      retries_(settings.on_failure == OnFailure::retry ? settings.retries.value_or(2) : 0),
      stops_on_failure_(settings.on_failure == OnFailure::stop),
      journal_(std::move(journal)),
      shared_(std::move(shared)) {
  for (auto& worker : workers) seats_.push_back({std::move(worker)});
  allow_descriptors(4 * seats_.size() + 512);
}

WorkerPool::~WorkerPool() {
  cancel_all();
  for (const Seat& seat : seats_) seat.worker->dismiss();
}

void WorkerPool::finish() {
  for (const Seat& seat : seats_) seat.worker->dismiss();
  for (const Seat& seat : seats_) seat.worker->confirm_answers();
}

bool WorkerPool::evaluate(const Candidates& candidates, double* values) {
  const std::vector<Index> rows = recall(candidates, values);
  auto next = rows.begin();
  bool stopping = false;
  const auto should_stop = [&] { return stopping = stopping || asks_to_stop(candidates); };
  try {
    for (Index open = std::ssize(rows); open > 0;) {
      for (Seat& seat : seats_) {
        if (seat.row || next == rows.end() || should_stop()) continue;
        begin(seat, candidates, *next++, 0);
      }
      wait_for_news();
      for (Seat& seat : seats_) {
        const std::optional<Answer> answer = answer_of(seat);
        if (!answer) continue;
        // A scheduler signals all of a job's processes, in no fixed order. That is no failure of the
        // candidate.
        if (answer->may_be_a_stop && !should_stop())
          std::this_thread::sleep_for(std::chrono::milliseconds(100));
        if (answer->status != EvaluationStatus::ok && answer->status != EvaluationStatus::not_finite &&
            should_stop()) {
          seat.worker->cancel();
          seat.row.reset();
          continue;
        }
        settle(seat, *answer, candidates, values);
        open -= !seat.row;
      }
      if (open > 0 && should_stop()) {
        cancel_all();
        return false;
      }
    }
  } catch (...) {
    cancel_all();
    throw;
  }
  return true;
}

/// Workers that share a file read each other's results, so two candidates get one value to many digits. That
/// shows at once. A plateau gives the same values again alone, and noise gives others each time.
void WorkerPool::require_own_values(const Candidates& candidates, const double* values, const Ranks& ranks) {
  if (++generations_ > 3 || ranks.sum(std::ssize(seats_)) == 1) return;
  const std::vector mine(values, values + candidates.points.extents[0]);
  std::vector<double> all = ranks.join(mine);
  std::erase_if(all, [](double value) {
    return !std::isfinite(value) || parse_number<double>(fmt::format("{:.3e}", value)) == value;
  });
  std::ranges::sort(all);
  const auto twin = std::ranges::adjacent_find(all);
  const auto run_alone = [&] {
    for (Index row = 0, tried = 0; row < std::ssize(mine) && tried < 2; ++row) {
      if (mine[row] != *twin) continue;
      ++tried;
      const double alone = value_alone(candidates, row);
      if (alone == *twin || alone != value_alone(candidates, row) || alone != value_alone(candidates, row))
        continue;
      throw input_error(
          "evaluation {} gave {} beside others, but gives {} alone, so the workers seem to share a "
          "file\nHave the program write only in its own folder, or give {} 1 on one rank.",
          candidates.first + row, *twin, alone, key("workers"));
    }
  };
  for (int turn = 0; twin != all.end() && turn < ranks.size(); ++turn) {
    ranks.try_on_each([&] {
      if (turn == ranks.rank()) run_alone();
    });
  }
}

/// NaN if it fails, or the job is to stop.
double WorkerPool::value_alone(const Candidates& candidates, Index row) {
  Seat& seat = seats_[0];
  begin(seat, candidates, row, retries_ + 1);
  std::optional<Answer> answer;
  while (!answer && !asks_to_stop(candidates)) {
    wait_for_news();
    answer = answer_of(seat);
  }
  if (!answer) seat.worker->cancel();
  seat.row.reset();
  return answer && answer->status == EvaluationStatus::ok ? answer->value : NAN;
}

/// Fills in what the journal knows, and returns the other rows.
std::vector<Index> WorkerPool::recall(const Candidates& candidates, double* values) {
  std::vector<Index> rows;
  for (Index row = 0; row < candidates.points.extents[0]; ++row) {
    const auto known =
        journal_ ? journal_->find(candidates.first + row, point_of(candidates, row)) : std::nullopt;
    values[row] = known ? known->value : no_value;
    if (!known) {
      rows.push_back(row);
    } else if (known->status != EvaluationStatus::ok) {
      last_failure_ = fmt::format("evaluation {}: the journal has it as {}", known->number,
                                  evaluation_status_names.at(static_cast<std::size_t>(known->status)));
    }
  }
  return rows;
}

void WorkerPool::begin(Seat& seat, const Candidates& candidates, Index row, Index attempt) {
  seat.row = row;
  seat.attempt = attempt;
  seat.clock = {};
  seat.worker->begin(candidates.first + row, attempt, point_of(candidates, row));
}

/// Sleeps until a worker can advance or is out of time, or it is time to ask whether to stop.
void WorkerPool::wait_for_news() {
  std::vector<pollfd> descriptors;
  std::vector<Seat*> owners;
  double patience = seconds_between_stop_checks;
  for (Seat& seat : seats_) {
    seat.has_news = false;
    if (!seat.row) continue;
    seat.worker->watch(descriptors);
    owners.resize(descriptors.size(), &seat);
    patience = std::clamp(timeout_ - seat.clock.seconds(), 0.0, patience);
  }
  if (descriptors.empty()) return;
  if (poll(descriptors.data(), descriptors.size(), static_cast<int>(std::ceil(1000 * patience))) < 0 &&
      errno != EINTR)
    throw Error(fmt::format("cannot wait for the workers: {}", std::strerror(errno)));
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    if (descriptors[i].revents != 0) owners[i]->has_news = true;
  }
}

std::optional<Answer> WorkerPool::answer_of(Seat& seat) const {
  if (!seat.row) return std::nullopt;
  const bool overdue = seat.clock.seconds() >= timeout_;
  if (!seat.has_news && !overdue) {
    seat.worker->wait();
    return std::nullopt;
  }
  std::optional<Answer> answer = seat.worker->advance();
  if (answer || !overdue) return answer;
  answer = {no_value, EvaluationStatus::timed_out,
            fmt::format("the program gave no answer within {} s", timeout_)};
  seat.worker->give_up(*answer);
  return answer;
}

/// Frees the seat, unless the candidate gets another try.
void WorkerPool::settle(Seat& seat, const Answer& answer, const Candidates& candidates, double* values) {
  const Index row = *seat.row;
  const Index number = candidates.first + row;
  seat.row.reset();
  if (shared_) shared_->require_unwritten();
  if (answer.status != EvaluationStatus::ok) {
    last_failure_ = fmt::format("evaluation {}: {}", number, answer.failure);
    // It stays out of the journal, so that the job can resume with it once the program is fixed.
    if (stops_on_failure_)
      throw Error(last_failure_ +
                  fmt::format("\nMend the program and resume with {}, or use {} to go on past such points.",
                              key("accept-changes"), key("on-failure", "worst")));
    if (seat.attempt < retries_) return begin(seat, candidates, row, seat.attempt + 1);
  }
  values[row] = answer.value;
  if (journal_)
    journal_->append({number, answer.value, seat.clock.seconds(), answer.status}, point_of(candidates, row));
}

void WorkerPool::cancel_all() {
  for (Seat& seat : seats_) {
    if (seat.row) seat.worker->cancel();
    seat.row.reset();
  }
}

}  // namespace

Answer parse_answer(std::string_view text) {
  text = trim(text);
  std::string spelt(text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text);
  std::ranges::replace_if(spelt, [](char c) { return c == 'd' || c == 'D'; }, 'e');  // Fortran's exponent
  const std::size_t sign = spelt.find_last_of("+-");  // from which it drops the E if that has three digits
  if (spelt.find('.') < sign && sign != std::string::npos && sign + 4 == spelt.size() &&
      spelt.find_first_of("eE") == std::string::npos)
    spelt.insert(sign, "e");
  // The wider type takes what would overflow or underflow.
  if (!parse_number<double>(spelt) && !parse_number<long double>(spelt)) {
    return {no_value, EvaluationStatus::unreadable,
            fmt::format("the program gave '{}', which is not a number", excerpt(text))};
  }
  const double value = parse_number<double>(spelt).value_or(std::strtod(spelt.c_str(), nullptr));
  return {value, status_of(value), std::isfinite(value) ? "" : fmt::format("the program gave {}", value)};
}

OpenObjective open_programs(const UserObjective& settings, const ObjectiveContext& context) {
  const Ranks& ranks = context.runtime.ranks();
  OpenObjective opened;
  Workers workers(settings.workers.value_or(1));
  const Index all = ranks.sum(std::ssize(workers));
  std::optional<SharedFiles> shared;
  ranks.on_each([&] {
    if (all > 1) shared.emplace(settings.program_files(true));
    if (!context.output.empty() || ranks.size() > 1)
      opened.program_files = describe_files(settings.program_files());
    if (!settings.command.empty()) {
      std::vector<std::string> words = split_words(settings.command);
      words[0] = find_program(words[0]);
      for (auto& worker : workers) worker = make_command_worker(words);
      return;
    }
    std::string input;
    if (!settings.input_template.empty()) {
      input = whole_file(settings.input_template);
      opened.identity["template_digest"] = content_digest(input);
    }
    workers = make_run_workers(settings, context, input);
  });
  const std::vector<std::string> seen = ranks.from_each(opened.program_files);
  ranks.on_each([&] {
    if (const std::optional<std::string> file = changed_file(seen[0], opened.program_files))
      throw input_error("{} is not the same file here as on rank 0\nGive every rank the same objective.",
                        *file);
  });
  if (all > context.population) {
    context.runtime.warn(fmt::format(
        "{0} workers outnumber the population of {1}, so {2} will be idle; {3} {0} would use them all", all,
        context.population, all - context.population, key("population")));
  }
  clear_old_journal(context);
  std::unique_ptr<Journal> journal;
  if (!context.output.empty())
    journal = std::make_unique<Journal>(context, opened.identity, opened.program_files);
  opened.objective =
      std::make_unique<WorkerPool>(std::move(workers), settings, std::move(journal), std::move(shared));
  return opened;
}

}  // namespace infogeo::evolution
