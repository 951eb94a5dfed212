// `manifold classify`, `predict` and `cluster`.

#include <fmt/ranges.h>

#include "drivers/commands/array_report.hpp"
#include "drivers/commands/geometry/commands.hpp"
#include "drivers/commands/geometry/options.hpp"
#include "engine/data/items.hpp"
#include "engine/geometry/classifier.hpp"
#include "engine/geometry/k_means.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/held_out.hpp"

namespace infogeo::drivers {
namespace {

using namespace geometry;

struct ClassifySettings {
  Source train;
  Source labels;
  Source test;
  Source test_labels;
  Source split;
  Source groups;
  std::optional<Index> folds;
  Sink model;
  Sink output;
  ClassifierSettings classifier;
  MeanSettings mean;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list) {
    list.argument("train", train, "Points");
    list.argument("labels", labels, "Their classes: whole numbers or text");
    list.argument("test", test, "Points to classify, unless some of 'train' are").optional();
    list.output(output, "Their labels, and the /distance of the nearest voter: .h5, .npy, .csv or .csv.gz")
        .by_default("none");
    list.include(classifier);
    list.input("test-labels", test_labels, "ARRAY", "The true classes of 'test', for the accuracy")
        .by_default("none");
    list.input("split", split, "ARRAY",
               "Test on the points of 'train' that are 1 here, and train on those that are 0")
        .by_default("none");
    list.input("groups", groups, "ARRAY",
               "Cross-validate, keeping each of these groups (subjects, say) in one fold")
        .by_default("none");
    list.integer(
            "folds", folds, {2, INT32_MAX},
            "Cross-validate in this many folds; without groups, given or in the file, they are random and "
            "stratified")
        .by_default("one for each group");
    list.output("save-model", model, "For 'manifold predict'; after cross-validation it is trained on all")
        .by_default("none");
    list.include(mean);
    list.include(arrays);
    list.include(cache);
  }
};

void check_choices(const ClassifySettings& settings) {
  const int ways = (settings.test.empty() ? 0 : 1) + (settings.split.empty() ? 0 : 1) +
                   (settings.folds || !settings.groups.empty() ? 1 : 0);
  if (ways > 1 || (ways == 0 && (settings.model.empty() || !settings.output.empty())))
    throw input_error(
        "give one way to test: an array of points, or {}, or {} and {}\nOnly to train, use {} with no {}.",
        key("split"), key("folds"), key("groups"), key("save-model"), key("output"));
  if (settings.test.empty() && !settings.test_labels.empty())
    throw input_error("{} needs an array of points to test", key("test-labels"));
  if (!settings.test.empty() && settings.test_labels.empty() && settings.output.empty())
    throw input_error("{} is needed for the labels, or {} for the accuracy", key("output"),
                      key("test-labels"));
  if (settings.classifier.method == Voters::mean && settings.classifier.neighbours != 1)
    throw input_error("{} needs {}", key("k"), key("method", "knn"));
  if (!settings.model.empty() && settings.model.label == settings.output.label)
    throw input_error("{} and {} name the same file", key("output"), key("save-model"));
}

Folds choose_folds(const ClassifySettings& settings, const Items& train, const Labels& labels,
                   const Runtime& runtime) {
  if (const std::optional<Labels> split = labels_of(train, settings.split, runtime.ranks()))
    return folds_by_split(*split);
  const std::optional<Labels> groups = settings.groups.empty() && settings.folds
                                           ? groups_to_keep_whole(settings.train, train.array(), runtime)
                                           : labels_of(train, settings.groups, runtime.ranks());
  if (!groups && !settings.folds) return Folds(train.size(), -1);
  const Index most = groups ? std::ssize(groups->names) : train.size();
  const Index folds = settings.folds.value_or(std::max<Index>(most, 2));
  if (folds > most)
    throw input_error("{} has {} {}, too few for {} folds", groups ? groups->source : train.array().name(),
                      most, groups ? "groups" : "points", folds);
  return groups ? folds_by_group(*groups, folds) : stratified_folds(labels, folds, runtime.seed());
}

template <class Real>
ClassifyResult classify_as(const ClassifySettings& settings, const Items& train,
                           const std::optional<Items>& test, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Labels labels = *labels_of(train, settings.labels, ranks);
  const std::optional<Labels> truth = test ? labels_of(*test, settings.test_labels, ranks) : labels;
  require_related(truth, labels);
  const Folds fold_of = choose_folds(settings, train, labels, runtime);
  const bool crosses = settings.folds || !settings.groups.empty();
  const std::vector<Index> held_out = tested_places(fold_of);
  const Items tested = test ? *test : train.select(held_out);

  const std::vector<Source> inputs = {settings.train,       settings.labels, settings.test,
                                      settings.test_labels, settings.split,  settings.groups};
  Attributes attributes =
      provenance(settings, "classify", test ? std::vector{train, *test} : std::vector{train});
  attributes["seed"] = runtime.seed();
  const char* unless_crossed = test ? "" : "index";
  PredictionFile file(layout_for(tested, {}, settings.arrays, attributes), labels,
                      crosses ? "fold" : unless_crossed, settings.output, inputs, runtime);
  std::optional<OutputFile> model;
  ranks.on_root([&] {
    if (!settings.model.empty())
      model.emplace(Sink{settings.model.label, settings.output.overwrite, settings.model.memory}, inputs);
  });

  const auto manifold = open_manifold<Real>(settings.classifier.manifold, train.array(), runtime);
  const Classification<Real> work{*manifold, settings.arrays, settings.cache, runtime};
  const std::vector<BadItem> bad = work.check(train);
  if (!bad.empty())
    runtime.warn(fmt::format("training leaves out {} bad points; the first is {}", bad.size(),
                             train.name_of(bad[0].item)));
  if (test) work.check(*test);
  const Training training{settings.classifier, settings.mean, train, labels, fold_of, bad};

  ClassifyResult result{.classes = labels.names};
  Predictions predictions;
  if (crosses) predictions = work.cross_validate(training, result.folds);
  if (!crosses || !settings.model.empty()) {
    const Classifier classifier = work.fit(training, crosses ? -1 : 0);
    if (!crosses) predictions = work.predict(classifier, tested);
    ranks.on_root([&] {
      if (model)
        save_classifier(classifier, recorded_settings(settings.classifier), train.array(), element_of<Real>(),
                        *model);
    });
  }
  if (truth && tested.size() > 0) result.score = score_among(predictions, labels, tested, *truth);
  file.write(predictions, crosses ? std::vector<Index>(fold_of.begin(), fold_of.end()) : held_out,
             result.score);
  result.array = {tested.size(), std::ssize(predictions.bad), file.shape(), element_of<Real>()};
  return result;
}

Report classify(const ClassifySettings& settings, Runtime& runtime) {
  check_choices(settings);
  std::vector<Items> arrays;
  const auto open = [&](const Source& source) {
    const ArrayForm form =
        form_without(source, {settings.labels, settings.test_labels, settings.split, settings.groups},
                     point_form(settings.classifier.manifold));
    arrays.emplace_back(source, form, settings.arrays, runtime.ranks());
  };
  open(settings.train);
  if (!settings.test.empty()) open(settings.test);
  arrays.front().require_like(arrays.back());
  const ArrayReader& training = arrays.front().array();
  require_same_columns(training.name(), training.headings(), true, arrays.back());
  if (!settings.test_labels.empty())
    require_held_out(training, arrays.back().array(), runtime.ranks(),
                     fmt::format("Give other points, or cross-validate with {}.", key("folds")));
  const std::optional<Items> test = settings.test.empty() ? std::nullopt : std::optional(arrays.back());
  const ClassifyResult result = in_precision(settings.arrays, arrays, [&]<class Real>(Real) {
    return classify_as<Real>(settings, arrays.front(), test, runtime);
  });

  Report report = describe_predictions(result, settings.output, runtime);
  if (settings.model.empty()) return report;
  report.json["model"] = settings.model.label;
  report.text += fmt::format("{}: a model for 'infogeo manifold predict'\n", printable(settings.model.label));
  return report;
}

struct PredictSettings {
  Source model;
  Source test;
  Source test_labels;
  Sink output;
  ArraySettings arrays;
  CacheSettings cache;

  void declare(SettingList& list) {
    list.argument("model", model, "From 'manifold classify --save-model'");
    list.argument("points", test, "To classify");
    list.output(output, "Their labels, and the /distance of the nearest voter: .h5, .npy, .csv or .csv.gz")
        .required();
    list.input("test-labels", test_labels, "ARRAY", "Their true classes, for the accuracy")
        .by_default("none");
    list.include(arrays);
    list.include(cache);
  }
};

Report predict(const PredictSettings& settings, Runtime& runtime) {
  ClassifierSettings stored;
  runtime.ranks().on_each([&] {
    SettingList list;
    list.include(stored);
    list.adopt(Hdf5File::open(settings.model, classifier_format).attributes());
    if (!stored.manifold.on) throw input_error("{} names no manifold\nThe file is damaged.", settings.model);
  });
  const Classifier classifier = load_classifier(settings.model, stored, runtime.ranks());
  ArrayForm form =
      form_without(settings.test, {settings.test_labels}, point_form(classifier.settings.manifold));
  form.columns = classifier.examples->array().headings();
  const Items points(settings.test, form, settings.arrays, runtime.ranks());
  classifier.examples->require_same_shape(points);
  const std::optional<Labels> truth = labels_of(points, settings.test_labels, runtime.ranks());
  require_related(truth, classifier.labels);
  const std::vector<Items> arrays = {*classifier.examples, points};
  PredictionFile file(layout_for(points, {}, settings.arrays, provenance(settings, "predict", arrays)),
                      classifier.labels, "", settings.output,
                      {settings.model, settings.test, settings.test_labels}, runtime);
  return in_precision(settings.arrays, arrays, [&]<class Real>(Real) {
    const auto manifold = open_manifold<Real>(classifier.settings.manifold, points.array(), runtime);
    const Predictions predictions =
        Classification<Real>{*manifold, settings.arrays, settings.cache, runtime}.predict(classifier, points);
    ClassifyResult result{{points.size(), std::ssize(predictions.bad), file.shape(), element_of<Real>()},
                          classifier.labels.names};
    if (truth) result.score = score_among(predictions, classifier.labels, points, *truth);
    file.write(predictions, {}, result.score);
    return describe_predictions(result, settings.output, runtime);
  });
}

struct ClusterSettings {
  Source input;
  Sink output;
  ManifoldSettings manifold;
  KMeansSettings k_means;

  void declare(SettingList& list) {
    list.argument("points", input, "An array of them");
    list.output(output, "Each point's cluster and /distance, and the /centres: .h5, .npy, .csv or .csv.gz")
        .required();
    list.include(manifold);
    list.integer("k", k_means.clusters, {1, 1 << 16}, "Number of clusters");
    list.integer("restarts", k_means.restarts, {1, 1 << 14},
                 "Starts from other seeds, of which the best is kept");
    list.integer("rounds", k_means.rounds, {1, 1'000'000},
                 "The most times that the centres move in one start");
    list.include(k_means.mean);
    list.include(k_means.arrays);
    list.include(k_means.cache);
  }
};

template <class Real>
Report cluster_as(const ClusterSettings& settings, const Items& items, Runtime& runtime) {
  const auto manifold = open_manifold<Real>(settings.manifold, items.array(), runtime);
  Shape centres = items.array().item_shape();
  centres.insert(centres.begin(), settings.k_means.clusters);
  ResultLayout layout = layout_for(items,
                                   {{"result", Element::int32},
                                    {"distance", element_of<Real>()},
                                    {"centres", element_of<Real>(), centres, false}},
                                   settings.k_means.arrays, provenance(settings, "cluster", {items}));
  layout.parts[2].input_columns = items.array().column_names();
  layout.attributes["seed"] = runtime.seed();
  ResultStream stream(runtime, settings.output, sources_of({items}), layout);

  const Clustering<Real> best = find_clusters(items, *manifold, settings.k_means, runtime);
  stream.write("result", runtime.ranks().gather(best.labels));
  stream.write("distance", runtime.ranks().gather(best.distances));
  stream.write("centres", best.centres.points);
  if (settings.k_means.arrays.skips_bad_items()) stream.write_status("status", items.size(), best.bad);
  stream.finish({{"inertia", best.inertia}, {"converged", best.converged}});

  Report report =
      describe_array({items.size(), std::ssize(best.bad), result_shape(layout), element_of<Real>()},
                     settings.output, runtime);
  report.json.update({{"sizes", best.sizes},
                      {"inertia", best.inertia},
                      {"rounds", best.rounds},
                      {"converged", best.converged}});
  report.text += fmt::format("Clusters of {} points, with an inertia of {:.6g} after {} rounds\n",
                             fmt::join(best.sizes, ", "), best.inertia, best.rounds);
  if (!best.converged)
    report.warnings.emplace_back(
        fmt::format("the clusters did not settle; try more {} or {}", key("rounds"), key("iterations")));
  if (const auto empty = std::ranges::count(best.sizes, 0); empty > 0)
    report.warnings.push_back(fmt::format("{} of the clusters are empty; try a smaller {}", empty, key("k")));
  return report;
}

Report cluster(const ClusterSettings& settings, Runtime& runtime) {
  const Items items(settings.input, point_form(settings.manifold), settings.k_means.arrays, runtime.ranks());
  if (items.size() < settings.k_means.clusters)
    throw input_error("{} has {} points, too few for {} {}", items.array().name(), items.size(), key("k"),
                      settings.k_means.clusters);
  return in_precision(settings.k_means.arrays, {items},
                      [&]<class Real>(Real) { return cluster_as<Real>(settings, items, runtime); });
}

}  // namespace

std::vector<Command> manifold_learning_commands() {
  return {
      make_command("manifold classify", "Classify by the nearest mean or the k nearest points",
                   "cov.h5 cov.h5:/labels --on spd --folds 5 --save-model classifier.h5", classify),
      make_command("manifold predict", "Classify with a saved model",
                   "classifier.h5 halfway.h5 -o labels.csv", predict),
      make_command("manifold cluster", "k-means with Karcher means", "cov.h5 --on spd --k 3 -o clusters.h5",
                   cluster),
  };
}

}  // namespace infogeo::drivers
