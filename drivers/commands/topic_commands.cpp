#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "drivers/commands/command.hpp"
#include "engine/io/array/result_writer.hpp"
#include "engine/io/byte_sink.hpp"
#include "engine/topics/hdp.hpp"
#include "engine/topics/inference.hpp"
#include "engine/topics/lda.hpp"
#include "engine/topics/model_file.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::drivers {
namespace {

Report describe_training(const topics::TrainResult& result, const std::string& topic_count,
                         Runtime& runtime) {
  const topics::TrainSettings& settings = result.settings;
  const RunResult& run = result.run;
  const SviSettings& svi = settings.svi;
  const double rate = run.items > 0 ? static_cast<double>(run.items) / run.seconds : 0;
  Report report{{{"file", settings.run.output.label},
                 {"steps", run.steps},
                 {"seconds", run.seconds},
                 {"documents_per_second", rate},
                 {"device", runtime.device().kind()},
                 {"device_name", runtime.device().name()},
                 {"ranks", runtime.ranks().size()},
                 {"threads", runtime.threads()},
                 {"collective", runtime.collective().method()},
                 {"complete", run.status.complete},
                 {"stop_reason", run.status.stop_reason},
                 {"topics", *settings.topics},
                 {"topics_in_use", result.topics_in_use},
                 {"method", settings.method},
                 {"empty_documents", result.corpus.empty_documents},
                 {"documents_fitted_by_rank", result.documents_fitted},
                 {"documents_read_by_rank", result.documents_read},
                 {"shard_by_rank", result.shard_homes},
                 {"topics_sharded", result.topics_are_sharded}}};
  report.text = fmt::format("{}: {} after {} ", settings.run.output.label, topic_count, run.steps);
  if (settings.sweeps) {
    const Index length = result.corpus.tokens;
    report.json.update({{"sweeps", *settings.sweeps},
                        {"tokens_per_second",
                         rate * static_cast<double>(length) / static_cast<double>(result.corpus.documents)}});
    report.text += fmt::format("sweep{} of the collapsed sampler ({} planned)\n", run.steps == 1 ? "" : "s",
                               *settings.sweeps);
  } else {
    report.json.update({{"batch", *svi.batch}, {"epochs", *svi.epochs}});
    report.text += fmt::format("steps of SVI (batch {}, {} epochs planned)\n", *svi.batch, *svi.epochs);
  }
  if (run.items > 0) {
    report.text +=
        fmt::format("Fitted {} documents in {:.2f} s, {:.0f} a second.\n", run.items, run.seconds, rate);
  }
  if (result.corpus.empty_documents > 0) {
    report.text += fmt::format("{} of the {} documents are empty.\n", result.corpus.empty_documents,
                               result.corpus.documents);
  }
  for (const auto& [step, documents, log_likelihood] : result.validation)
    report.json["validation"].push_back(
        {{"step", step}, {"documents", documents}, {"heldout_log_likelihood", log_likelihood}});
  if (!result.validation.empty()) {
    report.text +=
        fmt::format("Held-out log likelihood at step {}: {:.4f} nats per word.{}\n",
                    result.validation.back().step, result.validation.back().log_likelihood,
                    run.status.stop_reason == "patience" ? " It had stopped rising, so training ended." : "");
  }
  if (!run.status.complete) {
    report.status = stopped_early;
    report.text +=
        fmt::format("Stopped early ({}) with a checkpoint; add --resume to go on.\n", run.status.stop_reason);
  }
  return report;
}

Report train_lda(const topics::LdaSettings& settings, Runtime& runtime) {
  const topics::TrainResult result = topics::train_lda(settings, runtime);
  return describe_training(result, fmt::format("{} topics", result.topics_in_use), runtime);
}

Report train_hdp(const topics::HdpSettings& settings, Runtime& runtime) {
  const topics::TrainResult result = topics::train_hdp(settings, runtime);
  return describe_training(
      result, fmt::format("{} of {} topics in use", result.topics_in_use, *result.settings.topics), runtime);
}

struct ShowSettings {
  std::string model;
  Index top = 10;
  Sink output;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'lda train' or 'hdp train'");
    list.integer("top", top, {1}, "Words for each topic");
    list.output(output, "Also write them as a table, .csv or .csv.gz").by_default("none");
  }
};

void write_csv(const std::vector<topics::TopicSummary>& summaries, const OutputFile& output) {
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
    if (!settings.output.label.empty()) {
      if (!names_csv(settings.output.label))
        throw InputError(fmt::format("the name given to {} must end in .csv or .csv.gz", key("output")));
      output.emplace(settings.output, std::vector{settings.model});
    }
    const topics::ModelFile model(settings.model);
    warn_if_unfinished(model.file(), runtime);
    summaries = topics::summarise_topics(model, settings.top);
    if (output) write_csv(summaries, *output);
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

Report infer(const topics::InferSettings& settings, Runtime& runtime) {
  const topics::InferResult result = topics::infer_topics(settings, runtime);
  return {{{"file", settings.output.label},
           {"documents", result.documents},
           {"topics", result.topics},
           {"empty_documents", result.empty_documents}},
          fmt::format("{}: proportions of {} topics in {} documents ({} empty, which get the prior)\n",
                      settings.output.label, result.topics, result.documents, result.empty_documents)};
}

Report evaluate(const topics::EvalSettings& settings, Runtime& runtime) {
  const topics::EvalResult result = topics::evaluate_topics(settings, runtime);
  const double perplexity = std::exp(-result.log_likelihood);
  const std::string error =
      std::isnan(result.standard_error) ? "" : fmt::format(", standard error {:.4f}", result.standard_error);
  return {{{"heldout_log_likelihood", result.log_likelihood},
           {"standard_error", result.standard_error},
           {"unit", "nats per word, higher is better"},
           {"perplexity", perplexity},
           {"documents", result.documents},
           {"heldout_tokens", result.heldout_tokens}},
          fmt::format("Held-out log likelihood: {:.4f} nats per word (higher is better){}\n"
                      "Perplexity {:.1f}, over {} held-out tokens of {} documents.\n",
                      result.log_likelihood, error, perplexity, result.heldout_tokens, result.documents)};
}

}  // namespace

std::vector<Command> topic_commands() {
  return {
      make_command("lda train", "Fit latent Dirichlet allocation, by a sampler or by variational inference",
                   "corpus.h5 -o model.h5 --topics 20", train_lda),
      make_command("hdp train", "Fit a hierarchical Dirichlet process, which chooses its number of topics",
                   "corpus.h5 -o hdp.h5", train_hdp),
      make_command("topics show", "Print each topic's most probable words", "model.h5 --top 8", show),
      make_command("topics infer", "Write each document's topic proportions",
                   "model.h5 corpus.h5 -o theta.h5", infer),
      make_command("topics eval", "Score a model by document completion", "model.h5 held.h5", evaluate)};
}

}  // namespace infogeo::drivers
