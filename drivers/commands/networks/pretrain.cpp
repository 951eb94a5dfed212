// net pretrain

#include <fmt/ranges.h>

#include "drivers/commands/networks/commands.hpp"
#include "drivers/commands/run_report.hpp"
#include "engine/io/errors.hpp"
#include "engine/networks/pretraining.hpp"

namespace infogeo::drivers {
namespace {

using networks::Architecture;
using networks::FeatureScaling;
using networks::Survey;

struct PretrainSettings {
  Source features;
  BatchAxis batch_axis = BatchAxis::first;
  FeatureScaling scaling = FeatureScaling::automatic;
  std::string hidden = "256,256";
  Likelihood likelihood = Likelihood::bernoulli;
  networks::ContractiveSettings learning;
  RunSettings run;

  void declare(SettingList& list) {
    list.argument("features", features, "An ARRAY or IDX file of examples, with no labels");
    list.batch_axis(batch_axis, "examples").operational();
    list.choice("scaling", scaling,
                {FeatureScaling::automatic, FeatureScaling::columns, FeatureScaling::shared},
                "Scale each column by itself, or all alike, as for pixels");
    list.text("hidden", hidden, "N,N,...", "The widths of the sigmoid layers");
    list.choice("likelihood", likelihood, {Likelihood::bernoulli, Likelihood::gaussian},
                "Cross-entropy on features scaled from 0 to 1, or squared error on standardised ones");
    list.real("contraction", learning.contraction, {0, 1e6}, "The weight of the Jacobian's squared norm");
    list.real("curvature", learning.curvature, {0, 1e6},
              "The weight of its squared change under noise; above 0 is CAE+H");
    list.real("noise", learning.noise, {0, 100}, "The standard deviation of that noise");
    list.integer("batch", learning.batch, {1, INT32_MAX}, "Examples in an update, over all ranks")
        .by_default("128, or less for few examples");
    list.integer("epochs", learning.epochs, {1, 1'000'000}, "Passes over the examples, for each layer")
        .by_default("10, or more for few examples");
    list.real("rate", learning.rate, {1e-12, 1e6}, "Adam's learning rate, which falls to 0 along a cosine");
    list.include(run);
  }
};

void match_encoder_file(PretrainSettings& settings, Survey& survey, const Run& run, const Hdf5File& file) {
  if (file.attribute<std::string>("optimizer") != "contractive" ||
      file.attribute<Index>("fingerprint") != survey.fingerprint)
    throw input_error(
        "cannot resume {}: it was not pretrained on these examples\nGive its own, or give {} another name.",
        file.name(), key("output"));
  require_same(run, settings);
  survey.encoding = networks::Model::read(file).encoding;  // the weights were fitted to this one
}

Report pretrain_encoder(const PretrainSettings& given, Runtime& runtime) {
  PretrainSettings settings = given;
  const Ranks& ranks = runtime.ranks();
  Architecture encoder{networks::hidden_widths(settings.hidden), Activation::sigmoid, settings.likelihood};
  if (encoder.widths.empty())
    throw input_error("an encoder needs a hidden layer\nGive {} a width.", key("hidden"));
  settings.hidden = fmt::format("{}", fmt::join(encoder.widths, ","));
  const networks::ExampleFiles files{settings.features, {}, settings.batch_axis == BatchAxis::last};
  Run run(runtime, settings.run, files.sources());

  const Hdf5File* stored = run.open_checkpoint(networks::network_format);
  std::optional source =
      open_on_each(ranks, files, encoder.likelihood, true, recorded_columns(stored, "/feature_names"));
  Survey survey = survey_examples(*source, encoder.likelihood, settings.scaling, ranks);
  survey.encoding.input = survey.encoding.output;  // tied weights need one scale
  runtime.note(describe_examples(*source));
  const Index count = source->rows();
  encoder.widths.insert(encoder.widths.begin(), source->features().item_size());
  networks::require_few_parameters(2 * encoder.parameters());
  settings.learning.complete(count);

  if (stored != nullptr) ranks.on_each([&] { match_encoder_file(settings, survey, run, *stored); });
  const Architecture without_targets{{encoder.widths[0], 0}, Activation::sigmoid, Likelihood::gaussian};
  networks::Examples examples(count, without_targets, runtime);
  examples.load(*source, survey.encoding);
  source.reset();

  const auto job = make_pretraining_job(settings.learning, encoder, survey, examples, runtime);
  run.plan_checkpoints(job->checkpoint_bytes());
  if (stored != nullptr) ranks.on_each([&] { job->restore(*stored); });
  const RunResult result = run.finish(*job, recorded_settings(settings));

  Report report{{{"file", settings.run.output.label}, {"widths", encoder.widths}},
                fmt::format("{}: a {} encoder after {} steps, in {:.1f} s (stop reason: {})\n",
                            settings.run.output.label, fmt::join(encoder.widths, "-"), result.steps,
                            result.seconds, result.status.stop_reason)};
  if (const auto scores = job->last_epoch()) {
    report.json.update({{"loss", scores->loss}, {"penalty", scores->penalty}});
    report.text += fmt::format("  last epoch  loss {:<9.4g} penalty {:.4g}\n", scores->loss, scores->penalty);
  }
  report_run(result, runtime, report);
  return report;
}

}  // namespace

Command net_pretrain_command() {
  return make_command("net pretrain", "Train a stack of contractive auto-encoders",
                      "images.h5 --hidden 500 -o encoder.h5", pretrain_encoder);
}

}  // namespace infogeo::drivers
