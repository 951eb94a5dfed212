#include "engine/topics/online_lda.hpp"

#include "engine/topics/detail/batch_counts.hpp"
#include "engine/topics/detail/inferrer.hpp"
#include "engine/topics/detail/lda_model.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {

struct OnlineLda::Parts {
  Parts(LdaSettings given, Index terms, Runtime& on)
      : settings(std::move(given)),
        runtime(on),
        schedule({1, 1, settings.svi.kappa, settings.svi.tau}, 1),
        table(on.device(), OwnedWords::choose(terms, *settings.topics, on.ranks()), *settings.topics,
              *settings.eta),
        model(settings, on),
        packer(on.device(), terms, on.threads()),
        batch(on.device(), terms),
        counts(open_batch_counts({on, model, table, batch, word_weighting(settings.word_weights), work})) {
    model.start(table, *settings.total_documents);
  }

  LdaSettings settings;
  Runtime& runtime;
  Schedule schedule;
  TopicTable table;
  LdaModel model;
  HostPacker packer;
  DeviceBatch batch;
  StepWork work;
  std::unique_ptr<BatchCounts> counts;
  std::optional<Inferrer> inferrer;
  Index steps = 0;
};

OnlineLda::OnlineLda(const LdaSettings& settings, Index terms, Runtime& runtime)
    : parts_(std::make_unique<Parts>(settings, terms, runtime)) {}
OnlineLda::~OnlineLda() = default;

Index OnlineLda::steps() const { return parts_->steps; }

void OnlineLda::update(std::span<const Document> documents) {
  Parts& my = *parts_;
  const auto pack = [&](Range some) {
    const PackedBatch packed = my.packer.pack(documents.subspan(some.first, some.size()));
    my.batch.take(packed, 1);
    return packed.tokens;
  };
  std::array sizes{std::ssize(documents), pack({0, std::ssize(documents)})};
  my.runtime.ranks().sum(sizes);
  const CorpusSize all{.documents = sizes[0], .terms = my.table.terms(), .tokens = sizes[1]};
  if (all.tokens == 0) throw InputError("the batch has no words");
  if (my.steps == 0) {
    const Ageing ageing(all, my.settings.total_documents, my.table.topics(), true);
    my.table.draw(my.runtime.seed(), ageing.start_level(), my.runtime.ranks());
  }
  const float scale = fixed_point_scale(all.tokens);
  const double rate = my.schedule.step_size(my.steps);
  const double batches =
      static_cast<double>(*my.settings.total_documents) / static_cast<double>(all.documents);
  my.counts->take({std::ssize(documents), training_fit(my.settings, my.model.alpha()), scale, rate,
                   rate * (batches / scale), nullptr, pack, [] {}});
  ++my.steps;
}

void OnlineLda::restore(std::span<const float> lambda, Index steps) {
  const auto eta = static_cast<float>(*parts_->settings.eta);
  parts_->table.load([&](Range words, std::vector<float>& rows) {
    std::ranges::transform(lambda.subspan(words.first * parts_->table.topics(), rows.size()), rows.begin(),
                           [eta](float cell) { return std::max(cell - eta, 0.0F); });
  });
  parts_->steps = steps;
}

std::vector<float> OnlineLda::proportions(const DocumentSet& documents) {
  Parts& my = *parts_;
  if (!my.inferrer)
    my.inferrer.emplace(my.table, my.runtime, DocumentMethod::collapsed(collapsed_sweeps, my.model.alpha()));
  return my.inferrer->proportions(documents);
}

std::vector<float> OnlineLda::lambda(Range words) const {
  const Topics topics = parts_->table.view();
  const std::vector<float> mass = parts_->table.mass_of(words, parts_->runtime.ranks());
  std::vector<float> rows;
  rows.reserve(words.size() * topics.size());
  for (Index v = 0; v < words.size(); ++v) {
    for (Index k = 0; k < topics.size(); ++k)
      rows.push_back(static_cast<float>(topics.eta + topics.decay * mass[v * topics.mass.extents[1] + k]));
  }
  return rows;
}

}  // namespace infogeo::topics
