#pragma once

// The commands lda train and hdp train. training.cpp has what they share, and models.cpp the rest.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "drivers/commands/command.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/topics/sampler.hpp"
#include "engine/topics/topic_job.hpp"

namespace infogeo::drivers {

/// The flags of both commands. Each model declares `topics`, `alpha` and `eta`, and fills in their defaults.
struct TopicTrainSettings : topics::TrainSettings {
  Source corpus;
  topics::Method method = topics::Method::automatic;
  std::string svi_flag;  // the last of SVI's own flags that was given
  Source from;           // a model to continue
  bool online = false;
  Source seed_words;  // for LDA alone
  RunSettings run;
  bool is_in_sweep = false;  // whose runs must be alike, whichever launch trains them

  virtual ~TopicTrainSettings() = default;
  virtual void declare(SettingList& list) = 0;

 protected:
  void declare_corpus(SettingList& list);
  /// `declare_own` adds the model's flags that only SVI has. Once the method is chosen, the other method's
  /// flags are left out.
  void declare_training(SettingList& list, const std::function<void()>& declare_own = [] {});
};

/// Counts as far as the choice of a method needs. Collective.
topics::TokenCount count_training_tokens(const CorpusFile& corpus, const Ranks& ranks);
/// Whether `--method auto` samples. `counted` is called only if the rest does not decide.
bool is_sampled_by_default(const TopicTrainSettings& settings, const std::string& model_name,
                           const CorpusFile& corpus, const std::function<topics::TokenCount()>& counted);

/// A train command from its files to its report. All calls are collective.
class TopicTraining {
 public:
  /// Claims the output, opens the corpus and the checkpoint, and chooses the method and its budget.
  TopicTraining(TopicTrainSettings& settings, const std::string& model_name, Runtime& runtime);

  const CorpusFile& corpus() const { return corpus_; }
  /// Null unless the run resumes.
  const topics::ModelFile* checkpoint() const { return checkpoint_ ? &*checkpoint_ : nullptr; }

  /// The model of `from`. Null without one, and if the run resumes.
  const topics::ModelFile* earlier() const { return earlier_ ? &*earlier_ : nullptr; }

  /// `start` is the chain for a sampled start.
  Report finish_by_svi(topics::TopicModel& model, const topics::ChainSettings& start);
  Report finish_by_sampling(topics::ChainSettings chain);

 private:
  /// What each rank did in this run, and where it kept its documents.
  struct ByRank {
    std::vector<std::int64_t> documents_fitted;
    std::vector<std::int64_t> documents_read;
    std::vector<std::string> homes;  // "gpu", "host" or "file"
    bool topics_are_sharded;
  };

  /// Opens the model of `from`, and has the corpus read in its word ids.
  void continue_earlier_model();
  void choose_method();
  void choose_schedule();
  void choose_start(bool is_seeded);
  /// Counts the corpus's tokens when they are first needed.
  const topics::TokenCount& counted();
  /// The settings and the model's name, as the file stores them.
  Attributes recorded() const;
  /// Throws unless a resumed run has the settings of its checkpoint.
  void require_same_settings() const;
  void require_new(const topics::CorpusSketch& sketch) const;
  void match_earlier_part(const topics::ModelFile& earlier) const;
  Report describe(const RunResult& run, const topics::TrainingRecord& record, Index topics_in_use,
                  const ByRank& by_rank) const;

  TopicTrainSettings& settings_;
  Runtime& runtime_;
  std::string model_name_;
  std::optional<Index> given_epochs_;
  std::optional<topics::TokenCount> counted_;
  Run run_;
  CorpusFile corpus_;
  std::optional<topics::ModelFile> checkpoint_;
  std::optional<topics::ModelFile> earlier_;
  Index new_words_ = 0;
};

struct LdaTrainSettings final : TopicTrainSettings {
  std::vector<topics::Seed> sweep_seeds;  // a sweep reads its seed words once
  bool learn_alpha = false;
  bool learn_eta = false;
  /// Whether the user gave those two flags, as true or false.
  bool learn_alpha_is_given = false;
  bool learn_eta_is_given = false;
  std::optional<double> seed_strength;

  void declare(SettingList& list) override;
  /// The flags that a sweep passes on to its runs.
  void declare_for_sweep(SettingList& list);

 private:
  void declare_priors(SettingList& list);
};

/// `topics` is the most that the corpus may use, and `alpha` the documents' concentration.
struct HdpTrainSettings final : TopicTrainSettings {
  Index doc_topics = 20;
  double omega = 1;
  bool no_merges = false;

  void declare(SettingList& list) override;
};

Report train_lda(const LdaTrainSettings& given, Runtime& runtime);
Report train_hdp(const HdpTrainSettings& given, Runtime& runtime);

}  // namespace infogeo::drivers
