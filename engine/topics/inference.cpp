#include "engine/topics/inference.hpp"

#include <fmt/format.h>

#include "engine/corpus/document_notes.hpp"
#include "engine/io/array/result_writer.hpp"
#include "engine/topics/detail/completion.hpp"
#include "engine/topics/detail/inferrer.hpp"
#include "engine/topics/detail/inputs.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::topics {

void InferenceSettings::declare_method(SettingList& list) {
  list.choice("inference", method, {"collapsed", "mean-field"}, "How a document's proportions are fitted")
      .by_default("collapsed");
}

void InferenceSettings::declare(SettingList& list) {
  declare_method(list);
  list.real("doc-tolerance", tolerance, {0, 1},
            "Means mean-field: a document is fitted when its topic counts move less, per token")
      .by_default("1e-06");
  list.integer("doc-iterations", iterations, {1, 1'000'000},
               "Most iterations for one document; alone, it means mean-field")
      .by_default("10 if collapsed, else 1000");
}

void InferSettings::declare(SettingList& list) {
  list.argument("model", model, "From 'lda train' or 'hdp train'");
  list.argument("corpus", corpus, "Documents with the model's vocabulary");
  list.output(output, "The proportions, a row a document: .h5, .npy, .csv or .csv.gz").required();
  list.include(fit);
}

Inferrer proportion_inferrer(const ModelFile& model, const InferenceSettings& fit, Runtime& runtime) {
  if (fit.is_collapsed()) {
    if (fit.tolerance)
      throw InputError(fmt::format("{} is for {}", key("doc-tolerance"), key("inference", "mean-field")));
    return {model, runtime, DocumentMethod::collapsed(fit.iterations.value_or(collapsed_sweeps))};
  }
  return {model,
          runtime,
          {word_weighting(to_text(model.file().attributes()["word_weights"])),
           {{},
            static_cast<int>(fit.iterations.value_or(1000)),
            0,
            static_cast<float>(fit.tolerance.value_or(1e-6)),
            least_weight}}};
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
    DocumentNotes notes = corpus.notes();
    ResultLayout layout{{corpus.documents()},
                        {part},
                        "document",
                        std::move(notes.columns[id_note]),
                        recorded_settings(settings)};
    for (const Note note : {title_note, label_note}) {
      if (notes.columns[note].empty() || settings.output.label.ends_with(".npy")) continue;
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

  Inferrer inferrer = proportion_inferrer(model, settings.fit, runtime);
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

void SplitSettings::declare(SettingList& list) {
  list.flag("allow-seen", allows_seen, "Score documents although the model was trained on them")
      .operational();
  list.text("heldout", heldout, "FILE", "The words to predict, row for row; then all of 'test' is observed")
      .by_default("a random half of each test document's words");
  list.integer("split-seed", seed, {0}, "Seed of that split");
  fit.declare_method(list);
}

void EvalSettings::declare(SettingList& list) {
  list.argument("model", model, "From 'lda train' or 'hdp train'");
  list.argument("test", corpus, "Documents that training did not see, with the model's vocabulary");
  list.include(split);
}

EvalResult evaluate_topics(const EvalSettings& settings, Runtime& runtime) {
  const ModelFile model = open_model(settings.model, runtime);
  const CompletionTest test(settings.corpus, settings.split, model, runtime);
  if (!settings.split.allows_seen) test.require_unseen_by(model);
  const DocumentScores scores = test.score(model);
  const Estimate score = per_token(scores.log_likelihoods, scores.tokens);
  return {score.value, score.standard_error, test.documents(), scores.all_tokens};
}

}  // namespace infogeo::topics
