#include "engine/networks/pretraining.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/networks/detail/doubts.hpp"
#include "engine/networks/detail/pretraining_job.hpp"
#include "engine/networks/detail/survey.hpp"
#include "engine/networks/start.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

void match_encoder_file(PretrainSettings& settings, Survey& survey, const Run& run, const Hdf5File& file) {
  if (file.attribute<std::string>("optimizer") != "contractive" ||
      file.attribute<Index>("fingerprint") != survey.fingerprint)
    throw InputError(fmt::format(
        "cannot resume {}: it was not pretrained on these examples\nGive its own, or give {} another name.",
        file.name(), key("output")));
  run.require_same(settings);
  survey.encoding = Model::read(file).encoding;  // other ranks would round it otherwise
}

}  // namespace

void PretrainSettings::declare(SettingList& list) {
  list.argument("features", features, "An ARRAY or IDX file of examples, with no labels");
  list.batch_axis(batch_axis, "examples").operational();
  list.choice("scaling", scaling, {"auto", "columns", "shared"},
              "Scale each column by itself, or all alike, as for pixels");
  list.text("hidden", hidden, "N,N,...", "The widths of the sigmoid layers");
  list.choice("likelihood", likelihood, {"bernoulli", "gaussian"},
              "Cross-entropy on features scaled from 0 to 1, or squared error on standardised ones");
  list.real("contraction", contraction, {0, 1e6}, "The weight of the Jacobian's squared norm");
  list.real("curvature", curvature, {0, 1e6},
            "The weight of its squared change under noise; above 0 is CAE+H");
  list.real("noise", noise, {0, 100}, "The standard deviation of that noise");
  list.integer("batch", batch, {1, INT32_MAX}, "Examples in an update, over all ranks")
      .by_default("128, or less for few examples");
  list.integer("epochs", epochs, {1, 1'000'000}, "Passes over the examples, for each layer")
      .by_default("10, or more for few examples");
  list.real("rate", rate, {1e-12, 1e6}, "Adam's learning rate, which falls to 0 along a cosine");
  list.include(run);
}

PretrainResult pretrain(PretrainSettings settings, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  Architecture encoder{hidden_widths(settings.hidden), Activation::sigmoid,
                       likelihood_named(settings.likelihood)};
  if (encoder.widths.empty())
    throw InputError(fmt::format("an encoder needs a hidden layer\nGive {} a width.", key("hidden")));
  settings.hidden = fmt::format("{}", fmt::join(encoder.widths, ","));
  const ExampleFiles files{settings.features, "", settings.batch_axis == BatchAxis::last};
  Run run(runtime, settings.run, files.paths());

  const Hdf5File* stored = run.open_checkpoint(network_format);
  std::optional source =
      open_on_each(ranks, files, encoder.likelihood, true, recorded_columns(stored, "/feature_names"));
  Survey survey = survey_examples(*source, encoder.likelihood, settings.scaling, ranks);
  survey.encoding.input = survey.encoding.output;  // tied weights need one scale
  runtime.note(describe_examples(*source));
  const Index count = source->rows();
  encoder.widths.insert(encoder.widths.begin(), source->features().item_size());
  require_few_parameters(2 * encoder.parameters());
  if (!settings.batch) settings.batch = std::clamp<Index>(count / 8, 16, 128);
  if (!settings.epochs)
    settings.epochs = std::clamp<Index>(ceil_div(4000, ceil_div(count, *settings.batch)), 10, 200);

  if (stored != nullptr) ranks.on_each([&] { match_encoder_file(settings, survey, run, *stored); });
  const Architecture without_targets{{encoder.widths[0], 0}, Activation::sigmoid, Likelihood::gaussian};
  Examples examples(count, without_targets, runtime);
  examples.load(*source, survey.encoding);
  source.reset();

  PretrainingJob job(settings, encoder, survey, examples, runtime);
  run.plan_checkpoints(job.checkpoint_bytes());
  if (stored != nullptr) ranks.on_each([&] { job.restore(*stored); });
  PretrainResult result{run.finish(job), encoder};
  if (!job.trace().empty()) {
    result.loss = job.trace().end()[-2];
    result.penalty = job.trace().back();
  }
  return result;
}

}  // namespace infogeo::networks
