#include "engine/topics/detail/topic_job.hpp"

#include <cmath>

#include "engine/topics/detail/model_state.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::topics {
namespace {

/// A full batch is fitted in pieces of at most this many documents, which bounds its memory.
constexpr Index documents_per_piece = 32768;

/// Under the posterior mean no word depends on a topic this faint. The textbook weights can make one do so,
/// and there a topic goes only when it underflows.
float negligible_theta(WordWeighting weighting) {
  return weighting == WordWeighting::posterior_mean ? 1e-3F : least_weight;
}

/// What a step needs on a GPU at most: the topics, their weights and counts, and the batches under way.
Index working_bytes(const TrainSettings& settings, const TopicModel& model, const Corpus& corpus, int ranks) {
  const Index batch = settings.full_batch ? documents_per_piece : *settings.svi.batch;
  const Index documents = ceil_div(std::min(batch, corpus.documents()), ranks);
  const Index entries = corpus.entries_in(0, corpus.documents()) / corpus.documents() * documents;
  constexpr Index libraries = Index{1} << 28;
  const Index cells = corpus.terms() * float_row_length(*settings.topics);
  const Index scoring = settings.validation.corpus.empty() ? 0 : with_headroom(4 * cells + (Index{4} << 24));
  return scoring + (model.inherits() ? 8 : 4) * cells + with_headroom(12 * cells) +
         2 * with_headroom(32 * entries) + with_headroom(4 * documents * *settings.topics) + libraries;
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
      shard_(corpus, runtime, settings.resident,
             working_bytes(settings, model, corpus, runtime.ranks().size())),
      ageing_(new_ageing()),
      table_(runtime.device(), corpus.terms(), *settings.topics, settings.eta.value_or(least_weight)),
      batch_(runtime.device(), corpus.terms(),
             shard_.home() == CorpusShard::Home::gpu
                 ? runtime.device().open_packer(corpus.terms())
                 : open_host_packer(runtime.device(), corpus.terms(), runtime.threads())),
      sum_(runtime.collective().open_sum()),
      record_(settings, corpus, shard_.size(), shard_.sketch(), runtime),
      flops_(runtime.device()) {}

void TopicJob::step(Ballot& ballot) {
  if (settings_.full_batch) {
    full_batch_step(ballot);
  } else {
    stochastic_step(ballot);
  }
  count_step();
  if (ageing_.review_is_due()) model_.review(table_, ageing_);
  record_.validate(steps_done(), items_in(steps_done()), table_.view(), model_.alpha());
}

void TopicJob::count_step() {
  ageing_.advance(schedule_.step_size(ageing_.steps()), schedule_.minibatch(steps_done_++).positions.size());
}

// One natural-gradient step on the topics (Hoffman, Blei, Wang and Paisley, 2013).
void TopicJob::stochastic_step(Ballot& ballot) {
  const Index step = steps_done();
  const Minibatch minibatch = schedule_.minibatch(step);
  Phases& phases = runtime_.phases();

  // Each rank takes its shard. The ranks then agree on the batch's size and words: only those rows travel.
  phases.enter(Phase::input);
  if (!next_is_loaded_) batch_.load(shard_.documents_in(minibatch));
  const Index my_tokens = batch_.take_loaded(corpus_.count_unit());
  phases.enter(Phase::all_reduce);
  const Index tokens = corpus_.tokens_in(ballot.count_with(runtime_.ranks(), my_tokens));
  runtime_.ranks().unite(batch_.word_marks());
  weigh_words();

  // A kernel turns it into statistics, and one all-reduce sums them.
  const float scale = fixed_point_scale(tokens);
  const Sums sums =
      sum_batch(scale, step + 1 < last_step() ? std::optional(schedule_.minibatch(step + 1)) : std::nullopt);

  // Every rank takes the same step, toward the topics that a corpus of such batches would give.
  const double rate = schedule_.step_size(ageing_.steps());
  const double batches =
      static_cast<double>(ageing_.documents()) / static_cast<double>(minibatch.positions.size());
  table_.age(rate);
  table_.add(rate * (batches / scale), sums.counts, batch_.words());
  record_.trace().record(step + 1, items_in(step + 1), rate, sums.log_likelihood,
                         log_likelihood_unit(scale, tokens));
  if (sums.statistics.size() > 0) model_.update(to_host(sums.statistics), rate, batches);
}

// All words are weighed before the first piece, so the pieces can already be added to the new topics.
void TopicJob::full_batch_step(Ballot& ballot) {
  const Index step = steps_done();
  const Index pieces = ceil_div(corpus_.documents(), documents_per_piece);
  const auto piece = [&](Index number) -> std::optional<Minibatch> {
    if (number == pieces) return std::nullopt;
    return Minibatch{step, Range{0, corpus_.documents()}.piece(number, pieces)};
  };
  const float scale = fixed_point_scale(shard_.size().tokens);
  std::vector<std::int64_t> statistics(model_.statistics());
  std::int64_t log_likelihood = 0;
  batch_.load(shard_.documents_in(*piece(0)));
  for (Index number = 0; number < pieces; ++number) {
    runtime_.phases().enter(Phase::input);
    batch_.take_loaded(corpus_.count_unit());
    if (number == 0) {
      batch_.mark_all_words();
      weigh_words();
      table_.age(1);
    }
    const Sums sums = sum_batch(scale, piece(number + 1));
    table_.add(1.0 / scale, sums.counts, batch_.words());
    log_likelihood += to_host({sums.log_likelihood, {1}})[0];
    std::ranges::transform(statistics, to_host(sums.statistics), statistics.begin(), std::plus());
  }
  ballot.count_with(runtime_.ranks(), 0);
  record_.trace().record(
      step + 1, items_in(step + 1), 1,
      static_cast<double>(log_likelihood) * log_likelihood_unit(scale, shard_.size().tokens));
  if (!statistics.empty()) model_.update(statistics, 1, 1);
}

void TopicJob::weigh_words() {
  batch_.list_words();
  runtime_.phases().enter(Phase::update);
  batch_.weigh_words(table_.view(), word_weighting(settings_.word_weights));
}

TopicJob::Sums TopicJob::sum_batch(float scale, const std::optional<Minibatch>& next) {
  Phases& phases = runtime_.phases();
  const Index topics = table_.view().size();
  const Index rows = batch_.words().size();
  const Index columns = count_row_length(topics);
  const Index cells = rows * columns;
  const Index statistics = model_.statistics();
  phases.enter(Phase::all_reduce);
  std::int64_t* mine = sum_->terms(cells + 1 + statistics).data;

  phases.enter(Phase::compute);
  const DocumentFit fit{model_.alpha(), static_cast<int>(settings_.fit.iterations), 0,
                        static_cast<float>(settings_.fit.tolerance),
                        negligible_theta(word_weighting(settings_.word_weights))};
  model_.expected_counts(batch_, fit, {{mine, {rows, columns}}, mine + cells, scale, flops_.view().data},
                         {mine + cells + 1, {statistics}});
  // The bytes count each kernel's arrays once: packing and reading the entries, then for each word and topic
  // 8 to weigh, 12 in the E-step and 16 to update.
  work_.items += batch_.documents().size();
  work_.bytes += 24 * batch_.documents().words.size() + 36 * rows * topics;
  work_.flops += 5 * rows * topics;
  work_.reduced_bytes += 8 * (cells + 1 + statistics);

  phases.enter(Phase::input);
  next_is_loaded_ = next.has_value();
  if (next) batch_.load(shard_.documents_in(*next));  // while a GPU works
  phases.enter(Phase::all_reduce);
  const std::int64_t* total = sum_->total().data;
  phases.enter(Phase::update);
  return {{total, {rows, columns}}, total + cells, {total + cells + 1, {statistics}}};
}

std::vector<std::int64_t> TopicJob::to_host(View<const std::int64_t> values) const {
  std::vector<std::int64_t> copy(values.size());
  runtime_.device().read(copy.data(), values.data, values.bytes());
  return copy;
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
          !model_.inherits() && settings_.start != "sampled"};
}

void TopicJob::start() {
  if (std::exchange(next_is_loaded_, false)) batch_.take_loaded(corpus_.count_unit());
  steps_done_ = 0;
  ageing_ = new_ageing();
  record_.trace().restore({});
  const Index count = table_.topics();
  const auto quarter_of_mean = static_cast<float>(ageing_.start_level() / 4);
  table_.load([&](Range words, std::vector<float>& rows) {
    parallel_for(runtime_.threads(), words.size(), 64, [&](Index first, Index last, int /*thread*/) {
      for (Index v = first; v < last; ++v) {
        Random random(runtime_.seed(), RandomUse::initial_topics, words.first + v);
        for (Index k = 0; k < count; ++k) {
          rows[v * count + k] = quarter_of_mean * (3 - std::log(static_cast<float>(random.uniform())));
        }
      }
    });
  });
  model_.start(table_, ageing_.documents());
}

void TopicJob::start_from(const Chain& chain) {
  const double growth =
      static_cast<double>(shard_.size().tokens) / static_cast<double>(chain.shard().size.tokens);
  std::vector<float> memory;
  const TopicSnapshot sampled = chain.table().snapshot(memory);
  table_.load([&](Range words, std::vector<float>& rows) {
    for (Index v = 0; v < words.size(); ++v) {
      for (Index k = 0; k < table_.topics(); ++k)
        rows[v * table_.topics() + k] = static_cast<float>(growth * sampled.mass[words.first + v][k]);
    }
  });
  model_.start(table_, ageing_.documents());
  model_.take_priors(chain, growth, table_);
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
  record_.require_vocabulary_of(earlier);
  if (earlier.is_sampled()) {
    ageing_ = Ageing::after_one_pass(earlier.file(), *settings_.topics, table_.terms(), *settings_.svi.batch);
  } else {
    ageing_.restore(earlier.file());
  }
  read_state_of(earlier.file());
  const double growth = ageing_.add_part(shard_.size(), settings_.total_documents);
  table_.scale(growth);
  model_.scale(growth);
}

void TopicJob::read_state_of(const Hdf5File& file) {
  read_topic_state(file, table_);
  model_.resume(file, table_, ageing_.documents());
}

std::function<void(const OutputFile&)> TopicJob::snapshot(const RunStatus& status) {
  SettingList list;
  model_.declare(list);
  Attributes attributes = list.recorded();
  attributes.merge(status.attributes());
  attributes.insert({{"model", model_.name()}, {"method", "svi"}});
  return record_.snapshot(table_, attributes,
                          [age = ageing_.attributes(), write_priors = model_.snapshot()](Hdf5File& file) {
                            write_priors(file);
                            file.set_attributes(age, "/state");
                          });
}

}  // namespace infogeo::topics
