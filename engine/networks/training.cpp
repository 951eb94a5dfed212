#include "engine/networks/training.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/io/text/tokeniser.hpp"
#include "engine/networks/detail/doubts.hpp"
#include "engine/networks/detail/reading.hpp"
#include "engine/networks/detail/survey.hpp"
#include "engine/networks/detail/weight_decay.hpp"
#include "engine/runtime/held_out.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

/// Checks what needs no file, and settles what follows from it.
void settle(TrainSettings& settings) {
  if (settings.hidden.empty()) settings.hidden = "256,128";
  if (settings.activation.empty()) settings.activation = "relu";
  if (settings.likelihood.empty()) settings.likelihood = settings.autoencoder ? "gaussian" : "softmax";
  if (settings.autoencoder && settings.likelihood == "softmax")
    throw InputError(fmt::format("an auto-encoder's outputs are not classes\nUse {} or bernoulli.",
                                 key("likelihood", "gaussian")));
  if (settings.labels.empty() && !settings.autoencoder)
    throw InputError(
        fmt::format("there is nothing to learn\nGive {}, or {}.", key("labels"), key("autoencoder")));
  if (settings.test_features.empty() ? !settings.test_labels.empty()
                                     : settings.test_labels.empty() && !settings.autoencoder)
    throw InputError(fmt::format("{} and {} go together", key("test-images"), key("test-labels")));
  if (settings.autoencoder && !settings.learning.weight_decay) settings.learning.weight_decay = 0;
  if (!settings.validation)
    settings.validation = settings.patience || !settings.tangents.pairs.empty() ? 0.1 : 0;
  if (settings.patience && *settings.validation == 0)
    throw InputError(fmt::format("{} needs a {} above 0", key("patience"), key("validation")));
  if (const std::vector<Index> widths = hidden_widths(settings.hidden); !widths.empty())
    settings.hidden = fmt::format("{}", fmt::join(widths, ","));
  settings.tangents.check(settings.learning, likelihood_named(settings.likelihood));
}

/// The network of --start-from, whose layers up to its codes become the first hidden ones.
std::optional<Model> open_start(TrainSettings& settings, const Runtime& runtime) {
  if (settings.start_from.empty()) return std::nullopt;
  Model start = open_model(settings.start_from, runtime);
  const auto first = start.architecture.widths.begin() + 1;
  const std::vector<Index> widths(first, first + start.code_layer());
  if (widths.empty())
    throw InputError(fmt::format("{} has no hidden layer to start from", settings.start_from));
  const std::string hidden = fmt::format("{}", fmt::join(widths, ","));
  const std::string& activation = activation_names[static_cast<int>(start.architecture.activation)];
  if (settings.hidden.empty()) settings.hidden = hidden;
  if (settings.activation.empty()) settings.activation = activation;
  if (settings.activation != activation ||
      std::ranges::mismatch(widths, hidden_widths(settings.hidden)).in1 != widths.end())
    throw InputError(fmt::format("{} has the {} layers {}\nLeave out {}, and {} or start it so.",
                                 settings.start_from, activation, hidden, key("activation"), key("hidden")));
  return start;
}

Architecture architecture_for(const TrainSettings& settings, const Encoding& encoding) {
  Architecture architecture{hidden_widths(settings.hidden), activation_named(settings.activation),
                            likelihood_named(settings.likelihood)};
  architecture.widths.insert(architecture.widths.begin(), std::ssize(encoding.input.scale));
  const Index outputs = std::max(std::ssize(encoding.classes), std::ssize(encoding.output.scale));
  architecture.widths.push_back(outputs);
  if (outputs > widest_layer && (settings.learning.optimizer == "kfac" || !encoding.classes.empty())) {
    throw InputError(fmt::format(
        "there are {} outputs, and the limit for softmax and for kfac is {}\n{}", outputs, widest_layer,
        encoding.classes.empty()
            ? fmt::format("Use another {}.", key("optimizer"))
            : fmt::format("If the labels are quantities, use {}.", key("likelihood", "gaussian"))));
  }
  require_few_parameters(architecture.parameters());
  return architecture;
}

/// Refuses a resume that would change the run, and returns the stored schedule.
std::vector<Index> match_checkpoint(TrainSettings& settings, std::optional<Index> given_epochs,
                                    const Survey& survey, const Encoding& stored, const Run& run,
                                    const Hdf5File& file) {
  if (file.attribute<Index>("fingerprint") != survey.fingerprint ||
      !std::ranges::equal(stored.classes, survey.encoding.classes, {}, composed))
    throw InputError(
        fmt::format("cannot resume {}: it was trained on other examples, labels or tangents\nGive those, or "
                    "give {} another name.",
                    file.name(), key("output")));
  run.require_same(settings);
  settings.learning.epochs = run.resumed_budget("epochs", given_epochs);
  return file.dataset("/segment_ends").read_all<Index>();
}

}  // namespace

void TrainSettings::declare(SettingList& list) {
  list.text("images", features, "ARRAY", "The examples, which may also be an IDX file")
      .or_named("features")
      .required()
      .operational();
  list.text("labels", labels, "ARRAY",
            "Their classes or targets; may be a column of the same table, as in data.csv:price")
      .operational();
  list.text("test-images", test_features, "ARRAY", "Examples that are only scored, at the end")
      .or_named("test-features")
      .operational();
  list.text("test-labels", test_labels, "ARRAY", "Their classes or targets").operational();
  list.batch_axis(batch_axis, "examples").operational();
  list.choice("scaling", scaling, {"auto", "columns", "shared", "none"},
              "Standardise each column by its own spread, or all by one, as for pixels");
  list.text("hidden", hidden, "N,N,...", "The widths of the hidden layers, or none").by_default("256,128");
  list.choice("activation", activation, activation_names, "Of the hidden layers").by_default("relu");
  list.text("start-from", start_from, "FILE",
            "Take the first hidden layers from this file of net pretrain or net train")
      .by_default("none")
      .operational();
  list.choice("likelihood", likelihood, likelihood_names,
              "For classes, for targets from 0 to 1, or for regression")
      .by_default("softmax; gaussian for an auto-encoder");
  list.flag("autoencoder", autoencoder, "Learn to give back the features");
  list.include(learning);
  list.include(tangents);
  list.real("validation", validation, {0, 0.9}, "The share of examples held out, and scored each epoch")
      .by_default("0, or 0.1 with --patience or --pairs");
  list.choice("groups", groups, {"recorded", "none"},
              "Whether rows with one id, or windows of one image, are held out together")
      .by_default("recorded");
  list.integer("patience", patience, {1},
               "Stop after this many epochs with no better validation loss, and keep the best")
      .by_default("never");
  list.include(run);
}

TrainResult train(TrainSettings settings, Runtime& runtime) {
  const std::optional<Model> start = open_start(settings, runtime);
  const bool names_likelihood = !settings.likelihood.empty();
  settle(settings);
  const Ranks& ranks = runtime.ranks();
  const Likelihood likelihood = likelihood_named(settings.likelihood);
  const ExampleFiles files{settings.features, settings.labels, settings.batch_axis == BatchAxis::last};
  const ExampleFiles test_files{settings.test_features, settings.test_labels, files.batch_last};
  std::vector<std::string> inputs = files.paths();
  std::ranges::copy(test_files.paths(), std::back_inserter(inputs));
  if (start) inputs.push_back(settings.start_from);
  if (!settings.tangents.tangents.empty()) inputs.push_back(array_path(settings.tangents.tangents));
  Run run(runtime, settings.run, inputs);

  const Hdf5File* stored = run.open_checkpoint(network_format);
  std::optional source = open_on_each(ranks, files, likelihood, settings.autoencoder,
                                      recorded_columns(stored, "/feature_names"));
  Survey survey = survey_examples(*source, likelihood, settings.scaling, ranks);
  Model model{architecture_for(settings, survey.encoding), survey.encoding};
  const Index count = source->rows();
  if (!names_likelihood && source->labels() != nullptr) require_classes(*source->labels());
  runtime.note(describe_examples(*source));
  const Index held_out =
      *settings.validation > 0
          ? std::max<Index>(std::llround(*settings.validation * static_cast<double>(count)), 1)
          : 0;
  if (held_out >= count)
    throw InputError(fmt::format("{} leaves none of the {} examples to train on", key("validation"), count));
  const std::optional<Index> given_epochs = settings.learning.epochs;
  const bool chooses_decay = !settings.learning.weight_decay;
  settings.learning.complete(model.architecture, count - held_out);
  std::vector<std::int32_t> groups;
  if (settings.groups == "recorded" || (settings.groups.empty() && stored == nullptr)) {
    const std::optional<Labels> found = groups_to_keep_whole(settings.features, source->features(), runtime);
    if (found && found->names.size() > 1) {
      groups = found->codes;
      settings.groups = "recorded";
    }
  }
  Curriculum curriculum(count, held_out, *settings.learning.batch, runtime.seed(), groups);

  std::optional<TangentSource> tangent_source;
  if (!settings.tangents.tangents.empty()) {
    tangent_source.emplace(settings.tangents.tangents, source->features(), files.batch_last, ranks);
    settings.tangents.complete(model.architecture.widths[0], tangent_source->count());
    survey.fingerprint ^= tangent_source->fingerprint(ranks);
  }

  if (stored != nullptr) {
    ranks.on_each([&] {
      model.encoding = Model::read(*stored).encoding;  // other ranks would round it otherwise
      for (const Index end : match_checkpoint(settings, given_epochs, survey, model.encoding, run, *stored))
        curriculum.extend_to(end);
    });
  }
  curriculum.extend_to(*settings.learning.epochs);
  model.weights = initial_weights(model.architecture, runtime.seed());
  if (start) take_first_layers(*start, settings.start_from, model);

  Examples examples(count, model.architecture, runtime);
  examples.load(*source, model.encoding);
  std::optional<Tangents> tangents;
  if (tangent_source) tangents.emplace(*tangent_source, examples.mine(), model.encoding, runtime);
  tangent_source.reset();
  std::optional<Examples> test;
  if (!test_files.features.empty()) {
    const ExampleSource test_source = open_on_each(ranks, test_files, model);
    require_same_targets(*source, test_source);
    require_held_out(source->features(), test_source.features(), ranks,
                     fmt::format("Give other examples, or hold some out with {}.", key("validation")));
    test.emplace(test_source.rows(), model.architecture, runtime).load(test_source, model.encoding);
  }

  runtime.collective();
  const Stopwatch preparing;
  if (chooses_decay && stored == nullptr)
    settings.learning.weight_decay = weight_decay_by_trial(settings, model, *source, groups, runtime);
  source.reset();
  TrainingJob job(settings, model, survey.fingerprint, examples, curriculum, runtime);
  if (tangents) job.penalise(*tangents);
  run.plan_checkpoints(job.checkpoint_bytes());
  job.prepare(stored);
  const double preparation = preparing.seconds();

  TrainResult result{run.finish(job), settings.learning, model.architecture, model.classifies()};
  result.run.seconds += preparation;
  if (result.run.status.complete) job.evaluate(test ? &*test : nullptr, result);
  return result;
}

}  // namespace infogeo::networks
