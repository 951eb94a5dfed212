// The commands that use one model: topics show, topics infer and topics eval.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "drivers/commands/topics/commands.hpp"
#include "drivers/commands/topics/options.hpp"
#include "engine/corpus/document_notes.hpp"
#include "engine/data/result_stream.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/runtime/run_loop.hpp"
#include "engine/topics/completion.hpp"
#include "engine/topics/inference.hpp"

namespace infogeo::drivers {
namespace {

struct ShowSettings {
  Source model;
  Index top = 10;
  Sink output;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'lda train' or 'hdp train'");
    list.integer("top", top, {1}, "Words for each topic");
    list.output(output, "Also write them as a table, .csv or .csv.gz").by_default("none");
  }
};

void write_top_words(const std::vector<topics::TopicSummary>& summaries, const OutputFile& output) {
  ByteSink csv(output);
  csv.write("topic,share,rank,word,probability\n");
  for (const topics::TopicSummary& summary : summaries) {
    for (std::size_t i = 0; summary.in_use && i < summary.words.size(); ++i) {
      csv.write(fmt::format("{},{:.6g},{},{},{:.6g}\n", summary.topic, summary.share, i + 1,
                            csv_field(summary.words[i]), summary.probabilities[i]));
    }
  }
  csv.finish();
}

Report show(const ShowSettings& settings, Runtime& runtime) {
  std::vector<topics::TopicSummary> summaries;
  runtime.ranks().on_root([&] {
    std::optional<OutputFile> output;
    claim_topic_table(settings.output, {settings.model}, output);
    const topics::ModelFile model(settings.model);
    warn_if_unfinished(model.file(), runtime);
    summaries = topics::summarise_topics(model, settings.top);
    if (output) write_top_words(summaries, *output);
  });
  Report report{{{"topics", Json::array()}}, "topic  share  words\n"};
  for (const topics::TopicSummary& summary : summaries) {
    if (!summary.in_use) continue;
    report.text += fmt::format("{:5} {:5.1f}%  {}\n", summary.topic, 100 * summary.share,
                               printable(fmt::format("{}", fmt::join(summary.words, " "))));
  }
  if (const auto unused = std::ranges::count(summaries, false, &topics::TopicSummary::in_use); unused > 0)
    report.text += fmt::format("Not in use: {} of the {} topics.\n", unused, summaries.size());
  std::ranges::sort(summaries, {}, &topics::TopicSummary::topic);
  for (const topics::TopicSummary& summary : summaries) {
    report.json["topics"].push_back({{"topic", summary.topic},
                                     {"share", summary.share},
                                     {"in_use", summary.in_use},
                                     {"words", summary.words},
                                     {"probabilities", summary.probabilities}});
  }
  return report;
}

struct InferSettings {
  Source model;
  Source corpus;
  Sink output;
  topics::InferenceSettings fit;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'lda train' or 'hdp train'");
    list.argument("corpus", corpus, "Documents with the model's vocabulary");
    list.output(output, "The proportions, a row a document: .h5, .npy, .csv or .csv.gz").required();
    list.include(fit);
  }
};

/// The proportions, and then the documents' titles and labels, if there are any and the format has text.
ResultLayout proportion_layout(const InferSettings& settings, Index topics, const CorpusFile& corpus) {
  ResultPart part{"result", Element::float32, {topics}};
  for (Index k = 0; k < topics; ++k) part.columns.push_back(fmt::format("topic_{}", k));
  DocumentNotes notes = corpus.notes();
  ResultLayout layout{{corpus.documents()},
                      {part},
                      "document",
                      std::move(notes.columns[id_note]),
                      recorded_settings(settings)};
  for (const Note note : {title_note, label_note}) {
    if (notes.columns[note].empty() || settings.output.label.ends_with(".npy")) continue;
    layout.parts.push_back({.name = DocumentNotes::dataset_of(note).substr(1),
                            .element = Element::int32,
                            .columns = {note_names[note]},
                            .texts = std::move(notes.columns[note])});
  }
  layout.attributes.insert({{"model", settings.model.label()}, {"corpus", settings.corpus.label()}});
  return layout;
}

/// Writes each document's topic proportions; an empty document gets the prior.
Report infer(const InferSettings& settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const topics::ModelFile model = open_topic_model(settings.model, runtime);
  const CorpusFile corpus = open_corpus_for(model, settings.corpus, runtime);

  ResultLayout layout;  // only the root reads the notes
  ranks.on_root([&] { layout = proportion_layout(settings, model.topics(), corpus); });
  std::vector<std::string> text_parts;
  for (const ResultPart& part : layout.parts | std::views::drop(1)) text_parts.push_back(part.name);
  ResultStream stream(runtime, settings.output, {settings.model, settings.corpus}, std::move(layout));

  topics::Inferrer inferrer = topics::proportion_inferrer(model, settings.fit, runtime);
  CorpusSize seen;
  inferrer.for_each_share(corpus, [&](Range share) {
    const DocumentSet documents = corpus.read(share.first, share.last);
    for (Index d = 0; d < documents.size(); ++d) seen.count(documents[d]);
    const std::vector<float> theta = ranks.gather(inferrer.proportions(documents));
    stream.with_writer([&](ResultWriter& writer) {
      writer.append("result", theta);
      std::vector<std::int32_t> rows(theta.size() / model.topics());
      std::iota(rows.begin(), rows.end(),
                static_cast<std::int32_t>(share.first));  // the root's share is first
      for (const std::string& part : text_parts) writer.append(part, rows);
    });
  });
  stream.finish();
  const Index empty = ranks.sum(seen.empty_documents);
  return {{{"file", settings.output.label},
           {"documents", corpus.documents()},
           {"topics", model.topics()},
           {"empty_documents", empty}},
          fmt::format("{}: proportions of {} topics in {} documents ({} empty, which get the prior)\n",
                      settings.output.label, model.topics(), corpus.documents(), empty)};
}

struct EvalSettings {
  Source model;
  Source corpus;
  topics::SplitSettings split;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'lda train' or 'hdp train'");
    list.argument("test", corpus, "Documents that training did not see, with the model's vocabulary");
    list.include(split);
  }
};

Report evaluate(const EvalSettings& settings, Runtime& runtime) {
  const topics::ModelFile model = open_topic_model(settings.model, runtime);
  const topics::CompletionTest test(settings.corpus, settings.split, model, runtime);
  if (!settings.split.allows_seen) test.require_unseen_by(model);
  const topics::DocumentScores scores = test.score(model);
  const topics::Estimate score = topics::per_token(scores.log_likelihoods, scores.tokens);
  const double perplexity = std::exp(-score.value);
  const std::string error =
      std::isnan(score.standard_error) ? "" : fmt::format(", standard error {:.4f}", score.standard_error);
  return {{{"heldout_log_likelihood", score.value},
           {"standard_error", score.standard_error},
           {"unit", "nats per word, higher is better"},
           {"perplexity", perplexity},
           {"documents", test.documents()},
           {"heldout_tokens", scores.all_tokens}},
          fmt::format("Held-out log likelihood: {:.4f} nats per word (higher is better){}\n"
                      "Perplexity {:.1f}, over {} held-out tokens of {} documents.\n",
                      score.value, error, perplexity, scores.all_tokens, test.documents())};
}

}  // namespace

Command topics_show_command() {
  return make_command("topics show", "Print each topic's most probable words", "model.h5 --top 8", show);
}

Command topics_infer_command() {
  return make_command("topics infer", "Write each document's topic proportions",
                      "model.h5 corpus.h5 -o theta.h5", infer);
}

Command topics_eval_command() {
  return make_command("topics eval", "Score a model by document completion", "model.h5 held.h5", evaluate);
}

}  // namespace infogeo::drivers
