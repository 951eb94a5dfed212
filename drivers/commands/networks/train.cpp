// net train

#include <fmt/ranges.h>

#include <algorithm>

#include "drivers/commands/networks/commands.hpp"
#include "drivers/commands/run_report.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/tokeniser.hpp"
#include "engine/networks/survey.hpp"
#include "engine/networks/tangent_source.hpp"
#include "engine/networks/training.hpp"
#include "engine/runtime/held_out.hpp"

namespace infogeo::drivers {
namespace {

using networks::Architecture;
using networks::Encoding;
using networks::ExampleFiles;
using networks::Examples;
using networks::FeatureScaling;
using networks::LearningSettings;
using networks::Model;
using networks::Survey;
using networks::TangentSettings;

enum class Groups { recorded, none };
constexpr auto names_of(Groups /*unused*/) { return std::array{"recorded", "none"}; }

void declare_learning(SettingList& list, LearningSettings& learning) {
  const std::string usual = "the optimiser's";
  list.choice("optimizer", learning.optimizer, "How the weights are updated");
  list.integer("batch", learning.batch, {1, INT32_MAX}, "Examples in an update, over all ranks")
      .by_default("512 for kfac, or less for few examples");
  list.integer("epochs", learning.epochs, {1, 1'000'000}, "Passes over the examples")
      .by_default("2 for kfac, or more for few examples")
      .budget();
  list.real("rate", learning.rate, {1e-12, 1e6}, "The learning rate, before its schedule").by_default(usual);
  list.choice("schedule", learning.schedule, "How the rate falls over the epochs");
  list.real("weight-decay", learning.weight_decay, {0, 100},
            "Left alone, the weights would shrink by e to this power over the epochs")
      .by_default("for kfac up to 6, by trial on the examples; else 0");
  list.real("momentum", learning.momentum, {0, 0.9999},
            "prong, sgd, adam: the share of the last update that is kept")
      .by_default("0.9");
  list.real("damping", learning.damping, {1e-12, 1e6},
            "Natural methods: added to a factor's diagonal, as a share of its trace")
      .by_default(usual);
  list.real("trust", learning.trust, {1e-12, 1e12},
            "kfac and the Krylov methods: an update's largest KL divergence, in nats")
      .by_default(usual);
  list.integer("refresh", learning.refresh, {1}, "kfac, prong: updates between two decompositions")
      .by_default(usual);
  list.integer("iterations", learning.iterations, {1, 1000},
               "hessian-free, krylov, natural-cg: Fisher-vector products in a solve")
      .by_default(usual);
  list.flag("batch-norm", learning.batch_norm,
            "sgd, rmsprop, adam: normalise each hidden layer over the batch");
  list.choice(
          "learn-metric", learning.learn_metric,
          "sgd, experimental: step in a metric learnt from the codes' tangents, or in one of its controls")
      .by_default("no");
  list.integer("buckets", learning.buckets, {1, 1024}, "The order of that metric").by_default("32");
  list.choice("accelerate", learning.accelerate,
              "sgd, experimental: try a jump along the weights' path every 100 updates")
      .by_default("no");
}

void declare_penalty(SettingList& list, TangentSettings& penalty) {
  list.real("tangent-weight", penalty.weight, {0, 1e9}, "Of the penalty on those changes")
      .by_default("the features over the tangents; 0.1 with --pairs");
  list.real("tangent-step", penalty.step, {1e-3, 10},
            "Of the central differences: a standardised feature's root mean square move")
      .by_default("0.2; 0.01 with --pairs");
  list.choice(
          "pairs", penalty.pairs,
          "Experimental: make the changes alike within a class and unlike across; shuffled is the control")
      .by_default("no");
}

struct TrainSettings {
  Source features;
  Source labels;
  Source test_features;
  Source test_labels;
  BatchAxis batch_axis = BatchAxis::first;
  FeatureScaling scaling = FeatureScaling::automatic;

  std::string hidden;
  std::optional<Activation> activation;
  Source start_from;
  std::optional<Likelihood> likelihood;
  bool autoencoder = false;

  LearningSettings learning;
  Source tangents;
  TangentSettings penalty;
  std::optional<double> validation;
  std::optional<Groups> groups;
  std::optional<Index> patience;
  RunSettings run;

  void declare(SettingList& list) {
    list.input("images", features, "ARRAY", "The examples, which may also be an IDX file")
        .or_named("features")
        .required()
        .operational();
    list.input("labels", labels, "ARRAY",
               "Their classes or targets; may be a column of the same table, as in data.csv:price")
        .operational();
    list.input("test-images", test_features, "ARRAY", "Examples that are only scored, at the end")
        .or_named("test-features")
        .operational();
    list.input("test-labels", test_labels, "ARRAY", "Their classes or targets").operational();
    list.batch_axis(batch_axis, "examples").operational();
    list.choice("scaling", scaling,
                "Standardise each column by its own spread, or all by one, as for pixels");
    list.text("hidden", hidden, "N,N,...", "The widths of the hidden layers, or none").by_default("256,128");
    list.choice("activation", activation, "Of the hidden layers").by_default("relu");
    list.input("start-from", start_from, "FILE",
               "Take the first hidden layers from this file of net pretrain or net train")
        .by_default("none")
        .operational();
    list.choice("likelihood", likelihood, "For classes, for targets from 0 to 1, or for regression")
        .by_default("softmax; gaussian for an auto-encoder");
    list.flag("autoencoder", autoencoder, "Learn to give back the features");
    declare_learning(list, learning);
    list.input("tangents", tangents, "ARRAY",
               "Directions at each example along which the outputs should not change, as from net atlas")
        .by_default("none")
        .operational();
    declare_penalty(list, penalty);
    list.real("validation", validation, {0, 0.9}, "The share of examples held out, and scored each epoch")
        .by_default("0, or 0.1 with --patience or --pairs");
    list.choice("groups", groups, "Whether rows with one id, or windows of one image, are held out together")
        .by_default("recorded");
    list.integer("patience", patience, {1},
                 "Stop after this many epochs with no better validation loss, and keep the best")
        .by_default("never");
    list.include(run);
  }
};

/// Checks what needs no file, and sets the defaults that follow from it.
void apply_defaults(TrainSettings& settings) {
  if (settings.hidden.empty()) settings.hidden = "256,128";
  if (!settings.activation) settings.activation = Activation::relu;
  if (!settings.likelihood)
    settings.likelihood = settings.autoencoder ? Likelihood::gaussian : Likelihood::softmax;
  if (settings.autoencoder && settings.likelihood == Likelihood::softmax)
    throw input_error("an auto-encoder's outputs are not classes\nUse {} or bernoulli.",
                      key("likelihood", "gaussian"));
  if (settings.labels.empty() && !settings.autoencoder)
    throw input_error("there is nothing to learn\nGive {}, or {}.", key("labels"), key("autoencoder"));
  if (settings.test_features.empty() ? !settings.test_labels.empty()
                                     : settings.test_labels.empty() && !settings.autoencoder)
    throw input_error("{} and {} go together", key("test-images"), key("test-labels"));
  if (settings.autoencoder && !settings.learning.weight_decay) settings.learning.weight_decay = 0;
  if (!settings.validation) settings.validation = settings.patience || settings.penalty.pairs ? 0.1 : 0;
  if (settings.patience && *settings.validation == 0)
    throw input_error("{} needs a {} above 0", key("patience"), key("validation"));
  if (const std::vector<Index> widths = networks::hidden_widths(settings.hidden); !widths.empty())
    settings.hidden = fmt::format("{}", fmt::join(widths, ","));
  settings.penalty.check(!settings.tangents.empty(), settings.learning, *settings.likelihood);
}

/// The network of --start-from, whose layers up to its codes become the first hidden ones.
std::optional<Model> open_start(TrainSettings& settings, const Runtime& runtime) {
  if (settings.start_from.empty()) return std::nullopt;
  Model start = open_model(settings.start_from, runtime);
  const auto first = start.architecture.widths.begin() + 1;
  const std::vector<Index> widths(first, first + start.code_layer());
  if (widths.empty()) throw input_error("{} has no hidden layer to start from", settings.start_from);
  const std::string hidden = fmt::format("{}", fmt::join(widths, ","));
  const Activation activation = start.architecture.activation;
  if (settings.hidden.empty()) settings.hidden = hidden;
  if (!settings.activation) settings.activation = activation;
  if (settings.activation != activation ||
      std::ranges::mismatch(widths, networks::hidden_widths(settings.hidden)).in1 != widths.end())
    throw input_error("{} has the {} layers {}\nLeave out {}, and {} or start it so.", settings.start_from,
                      activation, hidden, key("activation"), key("hidden"));
  return start;
}

Architecture architecture_for(const TrainSettings& settings, const Encoding& encoding) {
  Architecture architecture{networks::hidden_widths(settings.hidden), *settings.activation,
                            *settings.likelihood};
  architecture.widths.insert(architecture.widths.begin(), std::ssize(encoding.input.scale));
  const Index outputs = std::max(std::ssize(encoding.classes), std::ssize(encoding.output.scale));
  architecture.widths.push_back(outputs);
  if (outputs > networks::widest_layer &&
      (settings.learning.optimizer == networks::Optimizer::kfac || !encoding.classes.empty())) {
    throw input_error("there are {} outputs, and the limit for softmax and for kfac is {}\n{}", outputs,
                      networks::widest_layer,
                      encoding.classes.empty() ? fmt::format("Use another {}.", key("optimizer"))
                                               : fmt::format("If the labels are quantities, use {}.",
                                                             key("likelihood", "gaussian")));
  }
  networks::require_few_parameters(architecture.parameters());
  return architecture;
}

/// Refuses a resume that would change the run, and returns the stored schedule.
std::vector<Index> match_checkpoint(TrainSettings& settings, std::optional<Index> given_epochs,
                                    const Survey& survey, const Encoding& stored, const Run& run,
                                    const Hdf5File& file) {
  if (file.attribute<Index>("fingerprint") != survey.fingerprint ||
      !std::ranges::equal(stored.classes, survey.encoding.classes, {}, composed))
    throw input_error(
        "cannot resume {}: it was trained on other examples, labels or tangents\nGive those, or give {} "
        "another name.",
        file.name(), key("output"));
  require_same(run, settings);
  settings.learning.epochs = run.resumed_budget("epochs", given_epochs);
  return file.dataset("/segment_ends").read_all<Index>();
}

Report describe_training(const TrainSettings& settings, const Architecture& architecture,
                         const RunResult& run) {
  const LearningSettings& learning = settings.learning;
  return {{{"file", settings.run.output.label},
           {"optimizer", name_of(learning.optimizer)},
           {"batch", *learning.batch},
           {"epochs", *learning.epochs},
           {"widths", architecture.widths}},
          fmt::format("{}: a {} network after {} steps of {}, in {:.1f} s (stop reason: {})\n",
                      settings.run.output.label, fmt::join(architecture.widths, "-"), run.steps,
                      learning.optimizer, run.seconds, run.status.stop_reason)};
}

void report_scores(const std::string& part, const std::optional<networks::Scores>& scores, bool classifies,
                   Report& report) {
  if (!scores) return;
  const double figure = classifies ? 1 - scores->error : std::sqrt(scores->error);
  report.json[part + "_loss"] = scores->loss;
  report.json[part + (classifies ? "_accuracy" : "_rmse")] = figure;
  report.text += fmt::format(
      "  {:<10}  loss {:<9.4g} {}\n", part, scores->loss,
      classifies ? fmt::format("accuracy {:.2f}%", 100 * figure) : fmt::format("RMS error {:.4g}", figure));
}

Report train_network(const TrainSettings& given, Runtime& runtime) {
  TrainSettings settings = given;
  const std::optional<Model> start = open_start(settings, runtime);
  const bool names_likelihood = settings.likelihood.has_value();
  apply_defaults(settings);
  const Ranks& ranks = runtime.ranks();
  const Likelihood likelihood = *settings.likelihood;
  const ExampleFiles files{settings.features, settings.labels, settings.batch_axis == BatchAxis::last};
  const ExampleFiles test_files{settings.test_features, settings.test_labels, files.batch_last};
  std::vector<Source> inputs = files.sources();
  std::ranges::copy(test_files.sources(), std::back_inserter(inputs));
  if (start) inputs.push_back(settings.start_from);
  if (!settings.tangents.empty()) inputs.push_back(array_file(settings.tangents));
  Run run(runtime, settings.run, inputs);

  const Hdf5File* stored = run.open_checkpoint(networks::network_format);
  std::optional source = open_on_each(ranks, files, likelihood, settings.autoencoder,
                                      recorded_columns(stored, "/feature_names"));
  Survey survey = survey_examples(*source, likelihood, settings.scaling, ranks);
  Model model{architecture_for(settings, survey.encoding), survey.encoding};
  const Index count = source->rows();
  if (!names_likelihood && source->labels() != nullptr) networks::require_classes(*source->labels());
  runtime.note(describe_examples(*source));
  const Index held_out =
      *settings.validation > 0
          ? std::max<Index>(std::llround(*settings.validation * static_cast<double>(count)), 1)
          : 0;
  if (held_out >= count)
    throw input_error("{} leaves none of the {} examples to train on", key("validation"), count);
  const std::optional<Index> given_epochs = settings.learning.epochs;
  const bool chooses_decay = !settings.learning.weight_decay;
  settings.learning.complete(model.architecture, count - held_out);
  std::vector<std::int32_t> groups;
  if (settings.groups == Groups::recorded || (!settings.groups && stored == nullptr)) {
    const std::optional<Labels> found = groups_to_keep_whole(settings.features, source->features(), runtime);
    if (found && found->names.size() > 1) {
      groups = found->codes;
      settings.groups = Groups::recorded;
    }
  }
  networks::Curriculum curriculum(count, held_out, *settings.learning.batch, runtime.seed(), groups);

  std::optional<networks::TangentSource> tangent_source;
  if (!settings.tangents.empty()) {
    tangent_source.emplace(settings.tangents, source->features(), files.batch_last, ranks);
    settings.penalty.complete(model.architecture.widths[0], tangent_source->count());
    survey.fingerprint ^= tangent_source->fingerprint(ranks);
  }

  if (stored != nullptr) {
    ranks.on_each([&] {
      model.encoding = Model::read(*stored).encoding;  // the weights were fitted to this one
      for (const Index end : match_checkpoint(settings, given_epochs, survey, model.encoding, run, *stored))
        curriculum.extend_to(end);
    });
  }
  curriculum.extend_to(*settings.learning.epochs);
  model.weights = initial_weights(model.architecture, runtime.seed());
  if (start) take_first_layers(*start, settings.start_from.label(), model);

  Examples examples(count, model.architecture, runtime);
  examples.load(*source, model.encoding);
  std::optional<networks::Tangents> tangents;
  if (tangent_source) tangents.emplace(*tangent_source, examples.mine(), model.encoding, runtime);
  tangent_source.reset();
  std::optional<Examples> test;
  if (!test_files.features.empty()) {
    const networks::ExampleSource test_source = open_on_each(ranks, test_files, model);
    require_same_targets(*source, test_source);
    require_held_out(source->features(), test_source.features(), ranks,
                     fmt::format("Give other examples, or hold some out with {}.", key("validation")));
    test.emplace(test_source.rows(), model.architecture, runtime).load(test_source, model.encoding);
  }

  runtime.collective();
  const Stopwatch preparing;
  if (chooses_decay && stored == nullptr)
    settings.learning.weight_decay =
        weight_decay_by_trial(settings.learning, model, *source, groups, runtime);
  source.reset();
  networks::TrainingJob job(settings.learning, settings.patience, model, survey.fingerprint, examples,
                            curriculum, runtime);
  if (tangents) job.penalise(settings.penalty, *tangents);
  run.plan_checkpoints(job.checkpoint_bytes());
  job.prepare(stored, start.has_value());
  const double preparation = preparing.seconds();

  RunResult result = run.finish(job, recorded_settings(settings));
  result.seconds += preparation;
  Report report = describe_training(settings, model.architecture, result);
  if (result.status.complete) {
    const networks::Evaluation scores = job.evaluate(test ? &*test : nullptr);
    report_scores("train", scores.train, model.classifies(), report);
    report_scores("validation", scores.validation, model.classifies(), report);
    report_scores("test", scores.test, model.classifies(), report);
  }
  report_run(result, runtime, report);
  return report;
}

}  // namespace

Command net_train_command() {
  return make_command("net train", "Train a multilayer network by the natural gradient",
                      "--features table.csv --labels table.csv:kind --hidden 16 -o net.h5", train_network);
}

}  // namespace infogeo::drivers
