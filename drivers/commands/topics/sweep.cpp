#include "drivers/commands/topics/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ranges>

#include "drivers/commands/topics/commands.hpp"
#include "drivers/commands/topics/options.hpp"
#include "drivers/commands/topics/seed_words.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/topics/consensus.hpp"
#include "engine/topics/sweep.hpp"

namespace infogeo::drivers {
namespace {

namespace fs = std::filesystem;
using topics::ModelFile;
using topics::SweepRecord;

constexpr Index most_swept_topics = 4096;
constexpr Index most_swept_values = 64;

/// Rising, and each once.
std::vector<Index> numbers_of_topics(const SweepSettings& settings) {
  std::vector<Index> grid;
  for (const auto part : std::views::split(settings.grid, ','))
    grid.push_back(parse_number<Index>(trim(std::string_view(part.begin(), part.end()))).value_or(0));
  std::ranges::sort(grid);
  grid.erase(std::ranges::unique(grid).begin(), grid.end());
  if (grid.empty() || grid[0] < 1 || grid.back() > most_swept_topics ||
      std::ssize(grid) > most_swept_values) {
    throw input_error("{} '{}' is not a list of up to {} numbers from 1 to {}\nWrite it as in 20,40,80.",
                      key("topics"), settings.grid, most_swept_values, most_swept_topics);
  }
  if (settings.seeds * (settings.seeds - 1) / 2 * grid.back() * grid.back() >
      topics::most_consensus_similarities) {
    throw input_error("{} runs of {} topics are too many to compare in pairs\nLower {} or {}.",
                      settings.seeds, grid.back(), key("seeds"), key("topics"));
  }
  if (settings.choice && !std::ranges::binary_search(grid, *settings.choice))
    throw input_error("{} is {}, which is not among {} {}", key("choose"), *settings.choice, key("topics"),
                      settings.grid);
  return grid;
}

std::vector<SweepRun> runs_of(std::span<const Index> grid, Index seeds, bool is_shuffled = false) {
  std::vector<SweepRun> runs;
  for (const Index topics : grid) {
    for (Index number = 0; number < seeds; ++number) runs.push_back({topics, number, is_shuffled});
  }
  return runs;
}

/// All runs take one method, one budget and the same seed words, so that they can be compared.
LdaTrainSettings training_for(const SweepSettings& settings, std::span<const Index> grid,
                              const CorpusFile& corpus, const Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  LdaTrainSettings training = settings.training;
  training.is_in_sweep = true;
  training.topics = grid.back();
  const topics::TokenCount counted = count_training_tokens(corpus, ranks);
  if (training.method == topics::Method::automatic) {
    const bool samples =
        training.sweeps || is_sampled_by_default(training, "lda", corpus, [&] { return counted; });
    training.method = samples ? topics::Method::gibbs : topics::Method::svi;
  }
  if (training.method == topics::Method::svi) {
    training.svi.choose_defaults(corpus.documents(), {});
  } else if (!training.sweeps) {
    // Fewer than a single run's, since the consensus averages the runs.
    training.sweeps = std::clamp<Index>(160'000'000 / (1 + counted.tokens) / 20 * 20, 80, 200);
  }

  if (training.seed_words.empty()) {
    if (training.seed_strength) throw input_error("{} needs {}", key("seed-strength"), key("seed-words"));
    return training;
  }
  SeedWords listed;
  ranks.on_root([&] { listed = read_seed_words(training.seed_words, corpus, grid[0]); });
  if (!listed.warning.empty()) runtime.warn(listed.warning);
  training.sweep_seeds = ranks.join(listed.seeds);
  training.seed_strength = training.seed_strength.value_or(topics::default_seed_strength);
  training.seed_words = {};
  return training;
}

/// A corpus that the root makes, and every rank then holds.
class SharedCorpus {
 public:
  explicit SharedCorpus(std::string label)
      : sink_{std::move(label), false, std::make_shared<MemoryOutput>()} {}

  const Sink& sink() const { return sink_; }
  Source source() const { return sink_.as_source(); }
  std::string_view bytes() const {
    return {static_cast<const char*>(sink_.memory->file.get()), sink_.memory->file_bytes};
  }

  void share(const Ranks& ranks) const {
    MemoryOutput& memory = *sink_.memory;
    memory.file_bytes = ranks.from_each(static_cast<std::int64_t>(memory.file_bytes))[0];
    ranks.on_each([&] {
      if (!ranks.is_root()) memory.file.reset(std::malloc(memory.file_bytes));
      if (!memory.file) throw Error(fmt::format("there is no memory for a copy of {}", sink_.label));
    });
    ranks.broadcast({static_cast<std::byte*>(memory.file.get()), memory.file_bytes});
  }

 private:
  Sink sink_;
};

/// The output folder, which the root claims. It is removed again if it was new and has stayed empty.
class SweepFolder {
 public:
  SweepFolder(const SweepSettings& settings, const Ranks& ranks) : path_(settings.folder.label) {
    if (settings.folder.memory) throw input_error("a sweep needs a folder as its {}", key("output"));
    ranks.on_root([&] {
      const std::array files = {consensus(), page(), path_ / "sweep.csv", path_ / "test.h5"};
      std::error_code error;
      const bool has_sweep =
          SweepRuns::exist_in(runs()) || (fs::exists(consensus(), error) && !settings.folder.overwrite &&
                                          Hdf5File::open(consensus()).has("/sweep"));
      if (has_sweep && !settings.training.run.resume && !settings.folder.overwrite) {
        throw InputError(fmt::format("{} already holds a sweep\nAdd {} to continue it, or {} to replace it.",
                                     path_.string(), key("resume"), key("overwrite")),
                         ErrorCode::output_exists);
      }
      const bool replaces = has_sweep || settings.folder.overwrite;  // or else the files are somebody else's
      for (const fs::path& folder : {path_, runs()}) {
        if (fs::create_directory(folder, error)) made_.paths.insert(made_.paths.begin(), folder);
        if (error) throw input_error("cannot make the folder {}: {}", folder.string(), error.message());
      }
      const std::vector inputs{settings.corpus, settings.training.seed_words};
      const OutputFile page_is_free({files[1], replaces}, inputs);
      model.emplace(Sink{files[0], replaces}, inputs);
      table.emplace(Sink{files[2], replaces}, inputs);
      test.emplace(Sink{files[3], replaces}, inputs);
    });
  }

  fs::path runs() const { return path_ / "runs"; }
  fs::path consensus() const { return path_ / "consensus.h5"; }
  fs::path page() const { return path_ / "report.html"; }

  /// The consensus is written last, so the other two belong to it.
  bool is_whole() const { return fs::exists(table->name()) && fs::exists(test->name()); }

 private:
  struct MadeFolders {
    ~MadeFolders() {
      std::error_code not_empty;
      for (const fs::path& path : paths) fs::remove(path, not_empty);
    }
    std::vector<fs::path> paths;
  };

  fs::path path_;
  MadeFolders made_;

 public:
  // On the root.
  std::optional<OutputFile> model;
  std::optional<OutputFile> table;
  std::optional<OutputFile> test;
};

class Sweep {
 public:
  Sweep(const SweepSettings& settings, Runtime& runtime)
      : settings_(settings),
        runtime_(runtime),
        ranks_(runtime.ranks()),
        grid_(numbers_of_topics(settings)),
        folder_(settings, ranks_),
        train_(settings.corpus.label()),
        test_("the held-out part of " + settings.corpus.label()) {}

  Report run() {
    hold_out();
    std::optional<CorpusFile> training(train_.source());
    const LdaTrainSettings of_runs = training_for(settings_, grid_, *training, runtime_);
    note_settings(of_runs);
    SweepRuns runs(folder_.runs(), of_runs, runtime_);
    const bool was_finished = has_results(*training);
    if (!runs.train(runs_of(grid_, settings_.seeds), train_.source())) return describe_stop(runs);
    if ((!was_finished || runs.have_advanced()) && !pool(runs, *training)) return describe_stop(runs);
    training.reset();
    train_ = SharedCorpus("");                      // the report streams the corpus
    write_topic_report(page_settings(), runtime_);  // always, since the corpus's columns may have changed
    Report report;
    ranks_.on_root([&] { report = describe_sweep(ModelFile(folder_.consensus()), folder_.page()); });
    report.json["device"] = runtime_.device().kind();
    report.json["ranks"] = ranks_.size();
    report.json["seconds"] = runtime_.seconds_since_start();
    return report;
  }

 private:
  TopicReportSettings page_settings() const {
    TopicReportSettings page = settings_.report;
    page.model = folder_.consensus();
    page.corpus = settings_.corpus;
    page.output = {folder_.page(), true};
    return page;
  }

  void note_settings(const LdaTrainSettings& of_runs) {
    SweepSettings settled = settings_;
    settled.grid = fmt::format("{}", fmt::join(grid_, ","));
    settled.training = of_runs;
    recorded_ = recorded_settings(settled);
    recorded_["seed"] = runtime_.seed();
    if (!of_runs.sweep_seeds.empty())
      recorded_["seed_words"] = topics::Seeds(of_runs.sweep_seeds, 0).digest();
  }

  void hold_out() {
    require_same_on_all_ranks(ranks_, settings_.corpus);
    const CorpusFile corpus(settings_.corpus);
    require_report_inputs(page_settings(), corpus, runtime_);
    ranks_.on_root([&] {
      topics::hold_out_documents(corpus, settings_.test_documents, settings_.split_seed, {train_.sink(), {}},
                                 {test_.sink(), {}});
    });
    train_.share(ranks_);
    test_.share(ranks_);
  }

  /// Whether the folder has the results that are asked for, provided that no run goes on.
  bool has_results(const CorpusFile& training) const {
    if (!settings_.training.run.resume) return false;
    const std::string fingerprint = topics::fingerprint_of(training, runtime_);
    bool is_finished = false;
    ranks_.on_root([&] {
      if (!fs::exists(folder_.consensus())) return;
      const Hdf5File earlier = Hdf5File::open(folder_.consensus(), topics::model_format);
      is_finished = earlier.attribute<std::string>("fingerprint", "/corpus") == fingerprint &&
                    earlier.attributes("/sweep") == recorded_ && folder_.is_whole();
    });
    return ranks_.sum(is_finished ? 1 : 0) > 0;
  }

  /// Chooses the number of topics, and writes its consensus. Returns false if it was stopped.
  bool pool(SweepRuns& runs, const CorpusFile& training) {
    topics::SweepScores scores(test_.source(), settings_.split_seed, training, settings_.match, runtime_);
    for (const Index topics : grid_) scores.add(runs.open(runs_of({&topics, 1}, settings_.seeds)));
    const Index chosen = settings_.choice.value_or(scores.choice());

    const SharedCorpus shuffled("the shuffled tokens of " + settings_.corpus.label());
    ranks_.on_root([&] { topics::write_shuffled(training, settings_.split_seed, {shuffled.sink(), {}}); });
    shuffled.share(ranks_);
    if (!runs.train(runs_of({&chosen, 1}, 2, true), shuffled.source())) return false;

    const std::vector<ModelFile> members = runs.open(runs_of({&chosen, 1}, settings_.seeds));
    const std::vector<ModelFile> by_chance = runs.open(runs_of({&chosen, 1}, 2, true));
    ranks_.on_root([&] {
      folder_.model->require_space(4 * (settings_.seeds + 1) * chosen * training.terms());
      Hdf5File file = Hdf5File::create(*folder_.model, topics::model_format);
      const SweepRecord record = scores.write_consensus(members, by_chance, file);
      file.set_attributes({{"seed", runtime_.seed()}});
      file.set_attributes(recorded_, "/sweep");
      file.close();
      write_sweep_table(record, *folder_.table);
      ByteSink test(*folder_.test);
      test.write(test_.bytes());
      test.finish();
      folder_.model->publish();
    });
    return true;
  }

  Report describe_stop(const SweepRuns& runs) const {
    const Index all = std::ssize(grid_) * settings_.seeds + 2;
    return {{{"folder", settings_.folder.label},
             {"complete", false},
             {"runs", all},
             {"runs_finished", runs.finished()}},
            fmt::format("{}: stopped early, after {} of {} runs; add --resume to go on.\n",
                        settings_.folder.label, runs.finished(), all),
            stopped_early};
  }

  const SweepSettings& settings_;
  Runtime& runtime_;
  const Ranks& ranks_;
  std::vector<Index> grid_;
  SweepFolder folder_;
  SharedCorpus train_;
  SharedCorpus test_;
  Attributes recorded_;
};

Report sweep_topics(const SweepSettings& settings, Runtime& runtime) {
  return Sweep(settings, runtime).run();
}

}  // namespace

void SweepSettings::declare(SettingList& list) {
  list.argument("corpus", corpus, "From 'corpus import' or 'corpus generate'");
  list.output(folder, "The folder for the consensus model, the report and the runs").required().placeholder =
      "FOLDER";
  list.text("topics", grid, "K,K,...", "The numbers of topics to try").stored_as("grid").repeatable(',');
  list.integer("seeds", seeds, {2, 100}, "Runs for each number of topics");
  list.integer("choose", choice, {1, most_swept_topics}, "The number of topics of the consensus")
      .by_default("the most stable of those within two standard errors of the best score");
  list.integer("test-documents", test_documents, {2}, "Documents to hold out for scoring")
      .by_default("a tenth, at most 10000");
  list.integer("split-seed", split_seed, {0}, "Seed of that choice, and of each one's halves");
  list.real("match", match, {0, 1},
            "Least similarity, beyond the background, of topics that count as matched");
  report.declare_content(list);
  training.declare_for_sweep(list);
}

Command topics_sweep_command() {
  return make_command("topics sweep",
                      "Choose the number of topics, and pool several seeds into stable topics",
                      "corpus.h5 -o study --topics 4,8,16 --seeds 3 --sweeps 40", sweep_topics);
}

}  // namespace infogeo::drivers
