// The worker of --run: a program that is started for each candidate, in a folder of its own.

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <fstream>

#include "engine/evolution/objectives/simulation.hpp"
#include "engine/runtime/child.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

Descriptor create_log(const std::filesystem::path& path) {
  Descriptor log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!log.is_open()) throw Error(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
  return log;
}

class RunWorker final : public Worker {
 public:
  explicit RunWorker(std::shared_ptr<Simulation> simulation) : simulation_(std::move(simulation)) {}

  void begin(Index number, Index attempt, Point point) override {
    folder_.clear();  // a failure's is kept, whatever happens next
    folder_ = simulation_->make_folder(number, attempt);
    words_ = simulation_->prepare(folder_, point);
    const Descriptor output = create_log(folder_ / Simulation::output_log);
    const Descriptor errors = create_log(folder_ / Simulation::error_log);
    child_.emplace(ChildSetup{words_, -1, output.get(), errors.get(), folder_});
  }

  void watch(std::vector<pollfd>& descriptors) const override {
    descriptors.push_back({child_->exit_descriptor(), POLLIN, 0});
  }

  std::optional<Answer> advance() override {
    if (!child_->exits_within(0)) return std::nullopt;
    Answer answer = child_->succeeded() ? simulation_->read_answer(folder_)
                                        : Answer{no_value, EvaluationStatus::crashed,
                                                 "the program " + child_->fate(), child_->was_told_to_stop()};
    if (answer.status == EvaluationStatus::ok) {
      cancel();
    } else {
      give_up(answer);
    }
    return answer;
  }

  void give_up(Answer& answer) override {
    child_.reset();
    std::ofstream(folder_ / "failure.txt") << fmt::format("{}\n{}\n", answer.failure, fmt::join(words_, " "));
    if (const auto last_words = ValueFinder("").find_in(folder_ / Simulation::error_log))
      answer.failure += fmt::format(", and last said '{}'", last_words->substr(0, 200));
    answer.failure += fmt::format("; its logs are in {}", folder_.string());
  }

  void cancel() override {
    child_.reset();
    std::error_code ignored;
    if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
    folder_.clear();
  }

 private:
  std::shared_ptr<Simulation> simulation_;
  std::filesystem::path folder_;
  std::vector<std::string> words_;
  std::optional<Child> child_;
};

}  // namespace

std::unique_ptr<Worker> make_run_worker(std::shared_ptr<Simulation> simulation) {
  return std::make_unique<RunWorker>(std::move(simulation));
}

}  // namespace infogeo::evolution
