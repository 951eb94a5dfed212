#include "engine/topics/detail/lda_job.hpp"

#include <fmt/format.h>

#include <cmath>

#include "engine/topics/detail/model_state.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::topics {
namespace {

/// Under the posterior mean no word depends on a topic this faint. The textbook weights can make one do so,
/// and there a topic goes only when it underflows.
float negligible_theta(WordWeighting weighting) {
  return weighting == WordWeighting::posterior_mean ? 1e-3F : least_weight;
}

/// What a step needs on a GPU at most: the topics, their weights and counts, and the batches under way.
Index working_bytes(const LdaSettings& settings, const Corpus& corpus, int ranks) {
  const Index documents = std::min(*settings.svi.batch, corpus.documents());
  const Index entries =
      corpus.entries_in(0, corpus.documents()) / corpus.documents() * ceil_div(documents, ranks);
  constexpr Index libraries = Index{1} << 28;
  const Index cells = corpus.terms() * float_row_length(settings.topics);
  return 4 * cells + with_headroom(12 * cells) + 2 * with_headroom(32 * entries) + libraries;
}

}  // namespace

LdaJob::LdaJob(const LdaSettings& settings, const Corpus& corpus, Runtime& runtime)
    : settings_(settings),
      corpus_(corpus),
      runtime_(runtime),
      schedule_(settings.svi, corpus.documents()),
      shard_(corpus, runtime, settings.resident, working_bytes(settings, corpus, runtime.ranks().size())),
      table_(runtime.device(), corpus.terms(), settings.topics, settings.eta),
      alpha_(runtime.device(), std::vector(settings.topics, static_cast<float>(*settings.alpha))),
      fit_{alpha_.view(), static_cast<int>(settings.fit.iterations), 0,
           static_cast<float>(settings.fit.tolerance),
           negligible_theta(word_weighting(settings.word_weights))},
      batch_(runtime.device(), corpus.terms(),
             shard_.home() == CorpusShard::Home::gpu
                 ? runtime.device().open_packer(corpus.terms())
                 : open_host_packer(runtime.device(), corpus.terms(), runtime.threads())),
      sum_(runtime.collective().open_sum()),
      trace_(runtime.device()),
      flops_(runtime.device()) {
  if (shard_.size().tokens == 0)
    throw InputError(fmt::format("every document of {} is empty", corpus.name()));
  runtime.ranks().on_root([&] { vocabulary_ = corpus.vocabulary(); });
}

// One natural-gradient step on the topics (Hoffman, Blei, Wang and Paisley, 2013).
void LdaJob::step(Ballot& ballot) {
  const Minibatch minibatch = schedule_.minibatch(steps_done_);
  Phases& phases = runtime_.phases();

  // Each rank takes its shard. The ranks then agree on the batch's size and words: only those rows travel.
  phases.enter(Phase::input);
  load_batch(steps_done_);
  const Index my_tokens = batch_.take_loaded();
  phases.enter(Phase::all_reduce);
  const Index tokens = ballot.count_with(runtime_.ranks(), my_tokens);
  runtime_.ranks().unite(batch_.word_marks());
  const Index rows = batch_.list_words();
  const Index columns = count_row_length(settings_.topics);
  std::int64_t* mine = sum_->terms(rows * columns + 1).data;
  phases.enter(Phase::update);
  batch_.weigh_words(table_.view(), word_weighting(settings_.word_weights));

  // A kernel turns it into statistics, and one all-reduce sums them.
  phases.enter(Phase::compute);
  const float scale = fixed_point_scale(tokens);
  runtime_.device().topics().expected_counts(
      batch_.documents(), batch_.weights(), fit_,
      {{mine, {rows, columns}}, mine + rows * columns, scale, flops_.view().data});
  tally_step(rows);
  phases.enter(Phase::input);
  load_batch(steps_done_ + 1);  // while a GPU works
  phases.enter(Phase::all_reduce);
  const std::int64_t* total = sum_->total().data;

  // Every rank takes the same step, toward the topics that a corpus of such batches would give.
  phases.enter(Phase::update);
  const double rate = schedule_.step_size(steps_done_);
  const double batches =
      static_cast<double>(corpus_.documents()) / static_cast<double>(minibatch.positions.size());
  table_.blend(rate, batches / scale, {total, {rows, columns}}, batch_.words());

  ++steps_done_;
  trace_.record(
      steps_done_, items_in(steps_done_), rate, total + rows * columns,
      worst_log_likelihood / (static_cast<double>(scale) * static_cast<double>(std::max<Index>(tokens, 1))));
}

void LdaJob::load_batch(Index step) {
  if (step == loaded_step_ || step == last_step()) return;
  batch_.load(shard_.documents_in(schedule_.minibatch(step)));
  loaded_step_ = step;
}

/// The bytes count each kernel's arrays once: packing and reading the entries, then for each word and topic 8
/// to weigh, 12 in the E-step and 16 to update.
void LdaJob::tally_step(Index rows) {
  const Documents& documents = batch_.documents();
  work_.items += documents.size();
  work_.bytes += 24 * documents.words.size() + 36 * rows * settings_.topics;
  work_.flops += 5 * rows * settings_.topics;
  work_.reduced_bytes += 8 * (rows * count_row_length(settings_.topics) + 1);
}

void LdaJob::count_work() {
  work_ = {};
  const std::int64_t zero = 0;
  runtime_.device().write(flops_.resize(1).data, &zero, sizeof zero);
}

StepWork LdaJob::work() const {
  StepWork all = work_;
  for (const std::int64_t flops : flops_.to_host()) all.flops += flops;
  return all;
}

/// The start must outweigh the first batches, or they claim topics at random and later ones cannot undo it.
/// Short documents say less about their topics, so its weight goes by documents more than by tokens.
/// A single topic has no rivals, and needs no start.
double LdaJob::start_weight() const {
  return settings_.topics == 1 ? 0 : 250.0 * shard_.size().documents + 0.5 * shard_.size().tokens;
}

double LdaJob::share_of_start() const {
  double kept = 1;
  for (Index step = 0; step < steps_done_ && kept > 1e-12; ++step) kept *= 1 - schedule_.step_size(step);
  return kept * start_weight() / (kept * start_weight() + (1 - kept) * shard_.size().tokens);
}

void LdaJob::start() {
  steps_done_ = 0;
  trace_.restore({});
  const Index count = settings_.topics;
  const auto quarter_of_mean = static_cast<float>(start_weight() / (4.0 * count * corpus_.terms()));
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
}

std::string LdaJob::corpus_fingerprint() const { return fmt::format("{:016x}", shard_.fingerprint()); }

void LdaJob::resume(const ModelFile& checkpoint) {
  const Hdf5File& file = checkpoint.file();
  if (file.attribute<std::string>("fingerprint", "/corpus") != corpus_fingerprint()) {
    throw InputError(
        fmt::format("cannot resume {}: the corpus {} has other content than {}, on which it was "
                    "trained\nGive that corpus, "
                    "or give -o another name.",
                    file.name(), corpus_.name(), file.attribute<std::string>("path", "/corpus")));
  }
  runtime_.ranks().on_root([&] {
    checkpoint.require_vocabulary(vocabulary_, corpus_.name());
    file.verify();  // a file that is damaged anywhere is not to be replaced, or passed as finished
  });
  steps_done_ = file.attribute<Index>("steps_done");
  const Dataset trace = file.dataset("/trace");
  trace.require_shape({std::max<Index>(steps_done_, 0), Trace::columns});
  trace_.restore(trace.read_all<double>());
  read_topic_state(file, table_);
}

std::function<void(const OutputFile&)> LdaJob::snapshot(const RunStatus& status) {
  return [this, status, steps = steps_done_, topics = table_.snapshot(), trace = trace_.rows(),
          device = runtime_.device().name()](const OutputFile& output) {
    Hdf5File file = Hdf5File::create(output.draft(), output.name(), model_format);
    write_topics(topics, file);
    file.write("/alpha", std::vector(settings_.topics, *settings_.alpha));
    file.write_strings("/vocabulary", vocabulary_);
    file.write("/trace", trace, {steps, Trace::columns});
    file.set_attributes({{"columns", Trace::column_names}}, "/trace");

    file.set_attributes(recorded_settings(settings_));
    file.set_attributes(status.attributes());
    file.set_attributes(
        {{"model", "lda"}, {"seed", runtime_.seed()}, {"steps_done", steps}, {"device", device}});
    Attributes source = corpus_.attributes();
    source["path"] = corpus_.name();
    source["fingerprint"] = corpus_fingerprint();
    source["documents"] = shard_.size().documents;
    source["nonzeros"] = shard_.size().nonzeros;
    source["tokens"] = shard_.size().tokens;
    file.set_attributes(source, "/corpus");
    file.close();
  };
}

}  // namespace infogeo::topics
