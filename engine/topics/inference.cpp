#include "engine/topics/inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/io/array/result_writer.hpp"
#include "engine/io/corpus/document_notes.hpp"
#include "engine/runtime/shared_input.hpp"
#include "engine/topics/detail/halves.hpp"
#include "engine/topics/detail/inferrer.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {
namespace {

ModelFile open_model(const std::string& path, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), path);
  ModelFile model(path);
  warn_if_unfinished(model.file(), runtime);
  return model;
}

CorpusFile open_corpus(const std::string& path, const ModelFile& model, const Runtime& runtime) {
  require_same_on_all_ranks(runtime.ranks(), path);
  CorpusFile corpus(path);
  runtime.ranks().on_root([&] { model.require_vocabulary(corpus.vocabulary(), corpus.name()); });
  return corpus;
}

}  // namespace

void InferSettings::declare(SettingList& list) {
  list.argument("model", model, "From 'lda train' or 'hdp train'");
  list.argument("corpus", corpus, "Documents with the model's vocabulary");
  list.output(output, "The proportions, a row a document: .h5, .npy, .csv or .csv.gz").required();
  fit.declare(list);
}

InferResult infer_topics(const InferSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const ModelFile model = open_model(settings.model, runtime);
  const CorpusFile corpus = open_corpus(settings.corpus, model, runtime);

  std::unique_ptr<ResultWriter> table;
  std::vector<std::string> text_parts;
  std::int32_t rows_done = 0;
  ranks.on_root([&] {
    ResultPart part{"result", Element::float32, {model.topics()}, true, {}, {}};
    for (Index k = 0; k < model.topics(); ++k) part.columns.push_back(fmt::format("topic_{}", k));
    DocumentNotes notes = DocumentNotes::read(Hdf5File::open(settings.corpus), corpus.documents());
    ResultLayout layout{{corpus.documents()},
                        {part},
                        "document",
                        std::move(notes.columns[id_note]),
                        recorded_settings(settings)};
    for (const Note note : {title_note, label_note}) {
      if (notes.columns[note].empty() || settings.output.path.ends_with(".npy")) continue;
      layout.parts.push_back({text_parts.emplace_back(DocumentNotes::dataset_of(note).substr(1)),
                              Element::int32,
                              {},
                              true,
                              {note_names[note]},
                              std::move(notes.columns[note])});
    }
    layout.attributes.insert({{"model", settings.model}, {"corpus", settings.corpus}});
    table = ResultWriter::open(settings.output, {settings.model, settings.corpus}, std::move(layout));
  });

  const DocumentFit fit{{},
                        static_cast<int>(settings.fit.iterations),
                        0,
                        static_cast<float>(settings.fit.tolerance),
                        least_weight};
  Inferrer inferrer(model, runtime, word_weighting(model.file().attribute<std::string>("word_weights")), fit);
  CorpusSize seen;
  inferrer.for_each_share(corpus, [&](Range share) {
    const DocumentSet documents = corpus.read(share.first, share.last);
    for (Index d = 0; d < documents.size(); ++d) seen.count(documents[d]);
    const std::vector<float> theta = ranks.gather(inferrer.proportions(documents));
    ranks.on_root([&] {
      table->append("result", theta);
      std::vector<std::int32_t> rows(text_parts.empty() ? 0 : theta.size() / model.topics());
      for (std::int32_t& row : rows) row = rows_done++;
      for (const std::string& part : text_parts) table->append(part, rows);
    });
  });
  ranks.on_root([&] { table->finish(); });
  return {corpus.documents(), model.topics(), ranks.sum(seen.empty_documents)};
}

void EvalSettings::declare(SettingList& list) {
  list.argument("model", model, "From 'lda train' or 'hdp train'");
  list.argument("test", corpus, "Documents that training did not see, with the model's vocabulary");
  list.text("heldout", heldout, "FILE", "The words to predict, row for row; then all of 'test' is observed")
      .by_default("a random half of each test document's words");
  list.integer("split-seed", split_seed, {0}, "Seed of that split");
}

EvalResult evaluate_topics(const EvalSettings& settings, Runtime& runtime) {
  const ModelFile model = open_model(settings.model, runtime);
  const CorpusFile corpus = open_corpus(settings.corpus, model, runtime);
  std::optional<CorpusFile> heldout;
  if (!settings.heldout.empty()) {
    heldout = open_corpus(settings.heldout, model, runtime);
    if (std::filesystem::equivalent(settings.heldout, settings.corpus)) {
      throw InputError(
          fmt::format("{} is both the observed and the held-out half\nWithout --heldout, it is split in two.",
                      settings.heldout));
    }
    if (heldout->documents() != corpus.documents()) {
      throw InputError(fmt::format("{} has {} documents but {} has {}; they must be halves of the same ones",
                                   corpus.name(), corpus.documents(), heldout->name(), heldout->documents()));
    }
  }

  // Converged to a mean change of 1e-6, or as far as floats allow in a long document.
  const DocumentFit fit{{}, 1000, 1e-6F * static_cast<float>(model.topics()), 2e-7F, least_weight};
  Inferrer inferrer(model, runtime, WordWeighting::posterior_mean, fit);
  double sum = 0;
  Index tokens = 0;
  inferrer.for_each_share(corpus, [&](Range share) {
    DocumentSet documents = corpus.read(share.first, share.last);
    const Halves halves = heldout ? Halves{std::move(documents), heldout->read(share.first, share.last)}
                                  : split_documents(documents, share.first, settings.split_seed);
    tokens = std::accumulate(halves.unseen.counts.begin(), halves.unseen.counts.end(), tokens);
    // Added in the documents' order, whoever computed them.
    for (const double term : runtime.ranks().gather(inferrer.log_likelihoods(halves.seen, halves.unseen)))
      sum += term;
  });
  tokens = runtime.ranks().sum(tokens);
  if (tokens == 0) {
    throw InputError(heldout
                         ? fmt::format("{} has no words to predict", heldout->name())
                         : fmt::format("no document of {} has two distinct words to split", corpus.name()));
  }
  return {sum / static_cast<double>(tokens), corpus.documents(), tokens};
}

}  // namespace infogeo::topics
