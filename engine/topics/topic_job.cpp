#include "engine/topics/topic_job.hpp"

#include <cmath>

#include "engine/topics/detail/model_state.hpp"
#include "engine/topics/detail/seeded_themes.hpp"
#include "engine/topics/detail/weight_rounds.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::topics {
namespace {

/// A full batch is fitted in pieces of at most this many documents, which bounds its memory.
constexpr Index documents_per_piece = 32768;

/// Postings with shares of their own are ten times as large, so they pay later.
Index most_replicated_cells(const TopicModel& model) {
  return (model.own_shares() > 0 ? 8 : 1) * OwnedWords::most_replicated_cells;
}

/// What a step needs on a GPU at most: the topics, their weights and counts, and the batches under way.
Index working_bytes(const TrainSettings& settings, const TopicModel& model, const Corpus& corpus,
                    const OwnedWords& owned, Runtime& runtime) {
  const Index topics = *settings.topics;
  const Index batch = settings.full_batch ? documents_per_piece : *settings.svi.batch;
  const Index documents = ceil_div(std::min(batch, corpus.documents()), runtime.ranks().size());
  const Index entries = corpus.entries_in(0, corpus.documents()) / corpus.documents() * documents;
  // The E-step's scratch goes by the card's size.
  const Index scratch = (Index{1} << 28) + std::min(Index{5} << 28, runtime.free_gpu_bytes() / 16);
  const Index cells = owned.size() * float_row_length(topics);
  const Index weights = WeightRounds::most_cells(owned, topics, runtime);
  const Index scoring = settings.validation.corpus.empty() ? 0 : 4 * weights + with_headroom(Index{4} << 24);
  // An owner gets the live topics of the whole batch, and under a large alpha none is dropped.
  const Index live = settings.alpha.value_or(1) >= 0.05 ? topics : std::min<Index>(topics, 512);
  const Index postings = (64 + 24 * model.own_shares()) * entries +
                         12 * std::min(documents * topics, Index{1} << 26) +
                         8 * live * std::min(batch, corpus.documents());
  const Index held = settings.full_batch ? 4 * cells : 0;
  const Index counts = owned.is_sharded ? postings + held : 8 * cells + 4 * documents * topics;
  // The outboxes of weights: one for a second stage, and two small ones each for training and scoring.
  const Index outboxes =
      owned.owners > 1 ? with_headroom(4 * (weights + 4 * std::min(weights, Index{1} << 24))) : 0;
  return outboxes + scoring + (model.inherits() || model.seeds() != nullptr ? 8 : 4) * cells + 4 * weights +
         with_headroom(counts) + 2 * with_headroom(32 * entries) + scratch;
}

double log_likelihood_unit(float scale, Index tokens) {
  return worst_log_likelihood /
         (static_cast<double>(scale) * static_cast<double>(std::max<Index>(tokens, 1)));
}

}  // namespace

TopicJob::TopicJob(const TrainSettings& settings, TopicModel& model, const Corpus& corpus, Runtime& runtime)
    : settings_(settings),
      model_(model),
      corpus_(corpus),
      runtime_(runtime),
      schedule_(settings.svi, corpus.documents()),
      owned_(OwnedWords::choose(corpus.terms(), *settings.topics, runtime.ranks(),
                                most_replicated_cells(model))),
      shard_(corpus, runtime, settings.resident, working_bytes(settings, model, corpus, owned_, runtime)),
      ageing_(new_ageing()),
      table_(runtime.device(), owned_, *settings.topics, settings.eta.value_or(least_weight)),
      batch_(runtime.device(), corpus.terms()),
      counts_(open_batch_counts({runtime, model, table_, batch_, settings.word_weights, work_})),
      record_(settings, corpus, shard_.size(), shard_.sketch(), runtime),
      flops_(runtime.device()) {}

void TopicJob::step(StopVotes& votes) {
  if (settings_.full_batch) {
    full_batch_step(votes);
  } else {
    stochastic_step(votes);
  }
  count_step();
  if (ageing_.review_is_due()) model_.review(table_, ageing_);
  record_.validate(steps_done(), items_in(steps_done()), table_, model_.alpha());
}

Ageing TopicJob::ageing_after_step() const {
  Ageing later = ageing_;
  later.advance(schedule_.step_size(ageing_.steps()), schedule_.minibatch(steps_done_).positions.size());
  return later;
}

void TopicJob::count_step() {
  ageing_ = ageing_after_step();
  ++steps_done_;
}

// One natural-gradient step on the topics (Hoffman, Blei, Wang and Paisley, 2013).
void TopicJob::stochastic_step(StopVotes& votes) {
  const Index step = steps_done();
  const Minibatch minibatch = schedule_.minibatch(step);
  Phases& phases = runtime_.phases();

  // Each rank takes its shard, and the ranks agree on the batch's size.
  phases.enter(Phase::input);
  if (!next_is_loaded_) shard_.load(minibatch);
  const Index my_tokens = take_loaded();
  phases.enter(Phase::all_reduce);
  const Index tokens = corpus_.tokens_in(votes.count_with(runtime_.ranks(), my_tokens));

  // A kernel turns it into statistics, which are summed over the ranks. The step goes toward the topics that
  // a corpus of such batches would give.
  const float scale = fixed_point_scale(tokens);
  const double rate = schedule_.step_size(ageing_.steps());
  const double batches =
      static_cast<double>(ageing_.documents()) / static_cast<double>(minibatch.positions.size());
  if (ageing_after_step().review_is_due()) model_.expect_review();
  learn_from_batch(scale, rate, rate * (batches / scale),
                   step + 1 < last_step() ? std::optional(schedule_.minibatch(step + 1)) : std::nullopt);
  record_.trace().record(step + 1, items_in(step + 1), rate, counts_->log_likelihood(),
                         log_likelihood_unit(scale, tokens));
  if (model_.statistics() > 0) model_.update(counts_->statistics(), rate, batches);
}

// The pieces are fitted under the old topics, and added to the new ones as they come.
void TopicJob::full_batch_step(StopVotes& votes) {
  const Index step = steps_done();
  const Index pieces = ceil_div(corpus_.documents(), documents_per_piece);
  const auto piece = [&](Index number) -> std::optional<Minibatch> {
    if (number == pieces) return std::nullopt;
    return Minibatch{step, Range{0, corpus_.documents()}.piece(number, pieces)};
  };
  const float scale = fixed_point_scale(shard_.size().tokens);
  std::vector<std::int64_t> statistics(model_.statistics());
  std::int64_t log_likelihood = 0;
  shard_.load(*piece(0));
  for (Index number = 0; number < pieces; ++number) {
    runtime_.phases().enter(Phase::input);
    take_loaded();
    if (number == 0) counts_->hold_topics();
    if (number + 1 == pieces && ageing_after_step().review_is_due()) model_.expect_review();
    learn_from_batch(scale, number == 0 ? 1 : 0, 1.0 / scale, piece(number + 1));
    std::int64_t of_piece = 0;
    runtime_.device().read(&of_piece, counts_->log_likelihood(), sizeof of_piece);
    log_likelihood += of_piece;
    std::ranges::transform(statistics, counts_->statistics(), statistics.begin(), std::plus());
  }
  votes.count_with(runtime_.ranks(), 0);
  record_.trace().record(
      step + 1, items_in(step + 1), 1,
      static_cast<double>(log_likelihood) * log_likelihood_unit(scale, shard_.size().tokens));
  if (!statistics.empty()) model_.update(statistics, 1, 1);
}

Index TopicJob::take_loaded() {
  const PackedBatch packed = shard_.take_loaded();
  batch_.take(packed, corpus_.count_unit());
  return packed.tokens;
}

void TopicJob::learn_from_batch(float scale, double rate, double gain, const std::optional<Minibatch>& next) {
  work_.items += batch_.documents().size();
  counts_->take({batch_.documents().size(), training_fit(settings_, model_.alpha()), scale, rate, gain,
                 flops_.view().data,
                 [&](Range round) {
                   shard_.load_part(round);
                   take_loaded();
                 },
                 [&] {
                   runtime_.phases().enter(Phase::input);
                   next_is_loaded_ = next.has_value();
                   if (next) shard_.load(*next);  // while a GPU works
                 }});
}

void TopicJob::count_work() {
  work_ = {};
  const std::int64_t zero = 0;
  runtime_.device().write(flops_.resize(1).data, &zero, sizeof zero);
}

StepWork TopicJob::work() const {
  StepWork all = work_;
  for (const std::int64_t flops : flops_.to_host()) all.flops += flops;
  return all;
}

Ageing TopicJob::new_ageing() const {
  return {shard_.size(), settings_.total_documents, *settings_.topics,
          !model_.inherits() && settings_.start != Start::sampled};
}

void TopicJob::start() {
  next_is_loaded_ = false;
  steps_done_ = 0;
  ageing_ = new_ageing();
  record_.trace().restore({});
  table_.draw(runtime_.seed(), ageing_.start_level(), runtime_.ranks());
  if (model_.seeds() != nullptr && !model_.inherits()) {
    // The themes must stand out from the start's noise, which for short documents far outweighs the corpus.
    const double weight = ageing_.start_level() * static_cast<double>(table_.topics() * table_.terms());
    start_at_seeds(table_, *model_.seeds(), corpus_, 2 * weight, runtime_.ranks());
  }
  model_.start(table_, ageing_.documents());
  model_.set_prior(table_, ageing_.tokens());
}

void TopicJob::start_from(const Chain& chain) {
  const double growth =
      static_cast<double>(shard_.size().tokens) / static_cast<double>(chain.shard().size.tokens);
  table_.load([&](Range words, std::vector<float>& rows) {
    const std::vector<float> mass = chain.table().mass_of(words, runtime_.ranks());
    const View<const float, 2> sampled{mass.data(), {words.size(), float_row_length(table_.topics())}};
    for (Index v = 0; v < words.size(); ++v) {
      for (Index k = 0; k < table_.topics(); ++k)
        rows[v * table_.topics() + k] = static_cast<float>(growth * sampled[v][k]);
    }
  });
  model_.start(table_, ageing_.documents());
  model_.take_priors(chain, growth, table_);
  model_.set_prior(table_, ageing_.tokens());
}

void TopicJob::resume(const ModelFile& checkpoint) {
  const Hdf5File& file = checkpoint.file();
  const Index steps = record_.resume(checkpoint);
  if (file.attributes("/state").contains("steps")) {
    ageing_.restore(file);
    steps_done_ = steps;
  }
  while (steps_done_ < steps) count_step();  // a file without them is of one corpus
  read_state_of(file);
}

void TopicJob::follow(const ModelFile& earlier) {
  if (earlier.is_sampled()) {
    ageing_ = Ageing::after_one_pass(earlier.file(), *settings_.topics, table_.terms(), *settings_.svi.batch);
  } else {
    ageing_.restore(earlier.file());
    ageing_.add_words_to(earlier.terms());
  }
  read_state_of(earlier.file());
  const double growth = ageing_.add_part(shard_.size(), settings_.total_documents);
  table_.scale(growth);
  model_.scale(growth);
  model_.set_prior(table_, ageing_.tokens());
}

void TopicJob::read_state_of(const Hdf5File& file) {
  read_topic_state(file, table_, ageing_.kept() * ageing_.start_level());
  model_.resume(file, table_, ageing_.documents());
}

std::function<void(const OutputFile&)> TopicJob::snapshot(const RunStatus& status) {
  return writer_of(table_.snapshot(copied_mass_), status);
}

void TopicJob::write_together(const RunStatus& status, const OutputFile* output) {
  table_.lend(runtime_.ranks(), [&](const TopicSnapshot& topics) {
    const Hdf5Turn turn;
    writer_of(topics, status)(*output);
  });
}

std::function<void(const OutputFile&)> TopicJob::writer_of(TopicSnapshot topics, const RunStatus& status) {
  Attributes attributes = status.attributes();
  attributes["method"] = name_of(Method::svi);
  return record_.snapshot(std::move(topics), attributes,
                          [age = ageing_.attributes(), write_priors = model_.snapshot()](Hdf5File& file) {
                            write_priors(file);
                            file.set_attributes(age, "/state");
                          });
}

}  // namespace infogeo::topics
