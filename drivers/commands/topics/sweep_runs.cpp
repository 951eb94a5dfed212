#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

#include "drivers/commands/topics/commands.hpp"
#include "drivers/commands/topics/sweep.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"

namespace infogeo::drivers {
namespace {

namespace fs = std::filesystem;

/// With less of the corpus for each, ranks that share a run would mostly wait for each other.
constexpr Index least_entries_of_a_sharing_rank = 100'000;

std::string file_name_of(const SweepRun& run) {
  return fmt::format("k{}-run{}{}.h5", run.topics, run.number, run.is_shuffled ? "-shuffled" : "");
}

std::vector<fs::path> run_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    int topics = 0;
    int number = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the name is made again and compared
    if (std::sscanf(name.c_str(), "k%6d-run%6d", &topics, &number) != 2) continue;
    if (name == file_name_of({topics, number}) || name == file_name_of({topics, number, true}))
      files.push_back(entry.path());
  }
  return files;
}

}  // namespace

SweepRuns::SweepRuns(fs::path folder, LdaTrainSettings training, Runtime& runtime)
    : folder_(std::move(folder)),
      training_(std::move(training)),
      runtime_(runtime),
      deadline_(runtime, training_.run.time_limit, true),
      replaces_(!training_.run.resume) {
  runtime.device();
  stop_on_signals();
}

bool SweepRuns::exist_in(const fs::path& folder) { return !run_files_in(folder).empty(); }

fs::path SweepRuns::path_of(const SweepRun& run) const { return folder_ / file_name_of(run); }

std::vector<topics::ModelFile> SweepRuns::open(const std::vector<SweepRun>& runs) const {
  std::vector<topics::ModelFile> models;
  models.reserve(runs.size());
  for (const SweepRun& run : runs) models.push_back(open_topic_model(path_of(run), runtime_));
  return models;
}

void SweepRuns::put_in_order(std::vector<SweepRun>& runs) const {
  enum Stage { complete, begun, absent };
  runtime_.ranks().on_root([&] {
    std::vector<std::array<Index, 3>> order;
    for (const SweepRun& run : runs) {
      Stage stage = absent;
      if (training_.run.resume && fs::exists(path_of(run)))
        stage = RunStatus::of(Hdf5File::open(path_of(run), topics::model_format)).complete ? complete : begun;
      order.push_back({stage, -run.topics, run.number});  // runs that go side by side then take about as long
    }
    std::ranges::sort(order);
    // Without a run in common, nothing would show that the folder is of another corpus.
    if (training_.run.resume && !runs[0].is_shuffled && order[0][0] == absent && exist_in(folder_)) {
      throw input_error(
          "cannot resume: the runs in {} have other numbers of topics\nKeep theirs in {}, or give {}.",
          folder_.string(), key("topics"), key("overwrite"));
    }
    for (std::size_t i = 0; i < runs.size(); ++i) runs[i] = {-order[i][1], order[i][2], runs[i].is_shuffled};
  });
  runtime_.ranks().broadcast(std::as_writable_bytes(std::span(runs)));
}

bool SweepRuns::must_stop() const {
  const Ranks& ranks = runtime_.ranks();
  return ranks.sum(stop_requested() || (ranks.is_root() && deadline_.is_within(0, 2)) ? 1 : 0) > 0;
}

SweepRuns::Outcome SweepRuns::train_one(const SweepRun& run, const Source& corpus, const Ranks& ranks) const {
  LdaTrainSettings settings = training_;
  settings.corpus = corpus;
  settings.topics = run.topics;
  settings.run.output = {path_of(run), !settings.run.resume};
  // Sweeps with different seeds share no run.
  const Index seed = runtime_.seed() % 1'000'000'000'000'000 * 1000 + run.number;
  ranks.on_each([&] {
    if (!settings.run.resume || !fs::exists(path_of(run))) return;
    Attributes stored = Hdf5File::open(path_of(run)).attributes();
    if (const auto* before = std::get_if<Index>(&stored["seed"]); before != nullptr && *before != seed) {
      throw input_error("cannot resume {}: {} was {} and is now {}", path_of(run).string(), key("seed"),
                        *before / 1000, runtime_.seed());
    }
    if (const auto* start = std::get_if<std::string>(&stored["start"]))
      settings.start =
          choice_named<topics::Start>(*start);  // the one default that a resumed run does not choose
  });
  Runtime own(ranks, runtime_, seed);
  const Report report = train_lda(settings, own);
  if (!ranks.is_root()) return {};
  return {report.status == done ? 1 : 0, report.json["documents_per_second"] > 0 ? 1 : 0};
}

void SweepRuns::remove_all_but(std::span<const SweepRun> runs) const {
  runtime_.ranks().on_root([&] {
    for (const fs::path& file : run_files_in(folder_)) {
      std::error_code ignored;  // a later resume then names the file
      if (std::ranges::none_of(runs, [&](const SweepRun& run) { return path_of(run) == file; }))
        fs::remove(file, ignored);
    }
  });
}

// A run has the same bits on any number of ranks. So each rank takes a run of its own, which needs no
// communication, until so few are left that most ranks would be idle.
bool SweepRuns::train(std::vector<SweepRun> runs, const Source& corpus) {
  const Ranks& ranks = runtime_.ranks();
  const Ranks alone(std::nullopt);
  const bool is_large = CorpusFile(corpus).nonzeros() >= least_entries_of_a_sharing_rank * ranks.size();
  put_in_order(runs);
  Progress progress(runtime_, runs[0].is_shuffled ? "training on shuffled tokens" : "training", "runs",
                    std::ssize(runs));
  for (std::span<const SweepRun> left = runs; !left.empty();) {
    if (!replaces_ && must_stop()) return false;
    const bool is_shared = is_large && 2 * std::ssize(left) <= ranks.size();
    const std::span wave = left.first(is_shared ? 1 : std::min<std::size_t>(left.size(), ranks.size()));
    Outcome outcome;
    if (is_shared) {
      outcome = train_one(wave[0], corpus, ranks);
    } else {
      ranks.on_each([&] {
        if (ranks.rank() < std::ssize(wave)) outcome = train_one(wave[ranks.rank()], corpus, alone);
      });
    }
    // Only now, so that a sweep which is refused costs nothing.
    if (std::exchange(replaces_, false)) remove_all_but(wave);
    have_advanced_ = ranks.sum(outcome.advanced) > 0 || have_advanced_;
    const Index finished = ranks.sum(outcome.finished);
    finished_ += finished;
    if (finished < std::ssize(wave)) return false;
    left = left.subspan(wave.size());
    progress.update(std::ssize(runs) - std::ssize(left));
  }
  return true;
}

}  // namespace infogeo::drivers
