#include "infogeo/topics.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "drivers/library/callers_place.hpp"
#include "engine/io/errors.hpp"
#include "engine/topics/lda.hpp"

namespace infogeo::topics {
namespace {

TrainSettings lda_settings(const LdaOptions& options) {
  using library::require_within;
  require_within("terms", options.terms, 1, max_terms);
  require_within("total_documents", options.total_documents, 1, Index{1} << 40);
  require_within("topics", options.topics, 1, max_topics);
  require_within("alpha", options.alpha.value_or(1), 1e-9, 1e6);
  require_within("eta", options.eta, 1e-9, 1e6);
  require_within("kappa", options.kappa, 0, 1);
  require_within("tau", options.tau, 0, 1e12);
  TrainSettings settings;
  settings.topics = options.topics;
  settings.alpha = options.alpha.value_or(1 / static_cast<double>(options.topics));
  settings.eta = options.eta;
  settings.svi = {.kappa = options.kappa, .tau = options.tau};
  settings.total_documents = options.total_documents;
  return settings;
}

std::vector<Document> documents_of(const Batch& batch, Index terms) {
  const Index entries = std::ssize(batch.words);
  if (std::ssize(batch.counts) != entries)
    throw input_error("the batch has {} words and {} counts", entries, batch.counts.size());
  std::vector<Document> documents;
  for (std::size_t d = 0; d + 1 < batch.offsets.size(); ++d) {
    const Range own{batch.offsets[d], batch.offsets[d + 1]};
    if (own.first < 0 || own.last < own.first || own.last > entries)
      throw input_error("document {} has the entries {} to {}, of {}", d, own.first, own.last, entries);
    const auto words = batch.words.subspan(own.first, own.size());
    const auto counts = batch.counts.subspan(own.first, own.size());
    if (std::ranges::adjacent_find(words, std::greater_equal()) != words.end())
      throw input_error("the words of document {} do not rise", d);
    if (!words.empty() && (words.front() < 0 || words.back() >= terms))
      throw input_error("document {} has a word outside 0 to {}", d, terms - 1);
    if (!counts.empty() && std::ranges::min(counts) < 1)
      throw input_error("document {} has a count below 1", d);
    documents.push_back({words, counts});
  }
  return documents;
}

}  // namespace

struct Lda::State {
  State(Device& device, const LdaOptions& given, const Communicator& communicator)
      : options(given),
        place(device, communicator,
              fmt::format("Lda {}",
                          std::tuple(given.terms, given.total_documents, given.topics,
                                     given.alpha.value_or(0), given.eta, given.kappa, given.tau, given.seed)),
              given.seed),
        engine(lda_settings(given), given.terms, place.runtime()) {}

  /// Every rank throws if one's `check` does, or if they are in different calls.
  void begin(const std::string& call, const std::function<void()>& check) {
    library::SessionState::agree_on(call, place.runtime().ranks());
    place.runtime().ranks().on_each(check);
  }
  void require_topics() const {
    if (engine.steps() == 0) throw InputError("there are no topics before the first update");
  }

  LdaOptions options;
  library::CallersPlace place;
  OnlineLda engine;
};

Lda::Lda(Device& device, const LdaOptions& options, const Communicator& communicator)
    : state_(std::make_unique<State>(device, options, communicator)) {}
Lda::Lda(Lda&&) noexcept = default;
Lda& Lda::operator=(Lda&&) noexcept = default;
Lda::~Lda() = default;

Index Lda::steps() const { return state_->engine.steps(); }

void Lda::update(const Batch& batch) {
  std::vector<Document> documents;
  state_->begin("update", [&] { documents = documents_of(batch, state_->options.terms); });
  state_->engine.update(documents);
}

std::vector<float> Lda::infer(const Batch& batch) {
  DocumentSet set;
  state_->begin("infer", [&] {
    state_->require_topics();
    for (const Document& document : documents_of(batch, state_->options.terms)) {
      for (Index i = 0; i < document.size(); ++i) set.add_entry(document.words[i], document.counts[i]);
      set.end_document();
    }
  });
  return state_->engine.proportions(set);
}

std::vector<float> Lda::lambda(Index first, Index last) const {
  state_->begin(fmt::format("lambda {} {}", first, last), [&] {
    state_->require_topics();
    if (first < 0 || last < first || last > state_->options.terms)
      throw input_error("there are no words {} to {} among {}", first, last, state_->options.terms);
  });
  return state_->engine.lambda({first, last});
}

void Lda::restore(std::span<const float> lambda, Index steps) {
  state_->begin(fmt::format("restore {}", steps), [&] {
    const LdaOptions& options = state_->options;
    library::require_within("steps", steps, 1, Index{1} << 53);
    if (std::ssize(lambda) != options.terms * options.topics)
      throw input_error("lambda has {} values, and needs {} x {}", lambda.size(), options.terms,
                        options.topics);
    if (!std::ranges::all_of(lambda, [](float cell) { return cell > 0 && std::isfinite(cell); }))
      throw InputError("lambda has a value that is not positive and finite");
  });
  state_->engine.restore(lambda, steps);
}

}  // namespace infogeo::topics
