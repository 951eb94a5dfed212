#pragma once

#include "engine/evolution/objectives/journal.hpp"
#include "engine/evolution/objectives/program_files.hpp"
#include "engine/evolution/objectives/worker.hpp"

namespace infogeo::evolution {

/// One rank's programs. Each candidate goes to whichever is free.
class WorkerPool final : public Objective {
 public:
  /// The journal may be null.
  WorkerPool(std::vector<std::unique_ptr<Worker>> workers, const ObjectiveSettings& settings,
             std::unique_ptr<Journal> journal, std::optional<SharedFiles> shared = {});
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

}  // namespace infogeo::evolution
