#include "engine/geometry/classify.hpp"

#include <fmt/format.h>

#include "engine/data/table_columns.hpp"
#include "engine/geometry/detail/classifier_file.hpp"
#include "engine/geometry/detail/folds.hpp"
#include "engine/geometry/detail/prediction_file.hpp"
#include "engine/geometry/manifolds.hpp"
#include "engine/runtime/held_out.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::geometry {
namespace {

Score score_among(const Predictions& predictions, const Labels& classes, const Items& points,
                  const Labels& truth) {
  return score_of(predictions, classes, truth, [&](Index item) { return points.place_in_array(item); });
}

/// Each training point's fold, or -1 if it is never tested.
std::vector<std::int32_t> choose_folds(const ClassifySettings& settings, const Items& train,
                                       const Labels& labels, const Runtime& runtime) {
  if (const std::optional<Labels> split = labels_of(train, settings.split, runtime.ranks())) {
    const bool by_name = split->names == std::vector<std::string>{"test", "train"};
    if (!by_name && split->names != std::vector<std::string>{"0", "1"}) {
      throw InputError(
          fmt::format("{} is not a split: it has {} distinct values\nIt needs both 1 or 'test' for the "
                      "points to test, and 0 or 'train' for the others.",
                      split->source, split->names.size()));
    }
    std::vector<std::int32_t> folds = split->codes;
    for (std::int32_t& fold : folds) fold = by_name ? -fold : fold - 1;
    return folds;
  }
  const std::optional<Labels> groups = settings.groups.empty() && settings.folds
                                           ? groups_to_keep_whole(settings.train, train.array(), runtime)
                                           : labels_of(train, settings.groups, runtime.ranks());
  if (!groups && !settings.folds) return std::vector<std::int32_t>(train.size(), -1);
  const Index most = groups ? std::ssize(groups->names) : train.size();
  const Index folds = settings.folds.value_or(std::max<Index>(most, 2));
  if (folds > most)
    throw InputError(fmt::format("{} has {} {}, too few for {} folds",
                                 groups ? groups->source : train.array().name(), most,
                                 groups ? "groups" : "points", folds));
  return groups ? folds_by_group(*groups, folds) : stratified_folds(labels, folds, runtime.seed());
}

template <class Real>
ClassifyResult classify_as(const ClassifySettings& settings, const Items& train,
                           const std::optional<Items>& test, Runtime& runtime) {
  const Ranks& ranks = runtime.ranks();
  const Labels labels = *labels_of(train, settings.labels, ranks);
  const std::optional<Labels> truth = test ? labels_of(*test, settings.test_labels, ranks) : labels;
  require_related(truth, labels);
  const std::vector<std::int32_t> fold_of = choose_folds(settings, train, labels, runtime);
  const auto places_where = [&](const auto& condition) {
    std::vector<Index> places;
    for (Index item = 0; item < train.size(); ++item) {
      if (condition(item)) places.push_back(item);
    }
    return places;
  };
  const bool crosses = settings.folds || !settings.groups.empty();
  const std::vector<Index> held_out = places_where([&](Index item) { return fold_of[item] >= 0; });
  const Items tested = test ? *test : train.select(held_out);

  const std::vector<std::string> inputs = given({settings.train, settings.labels, settings.test,
                                                 settings.test_labels, settings.split, settings.groups});
  Attributes attributes =
      provenance(settings, "classify", test ? std::vector{train, *test} : std::vector{train});
  attributes["seed"] = runtime.seed();
  const char* unless_crossed = test ? "" : "index";
  PredictionFile file(layout_for(tested, {}, settings.arrays, attributes), labels,
                      crosses ? "fold" : unless_crossed, settings.output, inputs, runtime);
  std::optional<OutputFile> model;
  ranks.on_root([&] {
    std::vector<std::string> paths;
    for (const std::string& input : inputs) paths.push_back(array_path(input));
    if (!settings.model.empty()) model.emplace(Sink{settings.model, settings.output.overwrite}, paths);
  });

  const auto manifold = open_manifold<Real>(settings.classifier.manifold, train.array(), runtime);
  const Classification<Real> work{*manifold, settings.arrays, settings.cache, runtime};
  const std::vector<BadItem> bad = work.check(train);
  if (!bad.empty())
    runtime.warn(fmt::format("training leaves out {} bad points; the first is {}", bad.size(),
                             train.name_of(bad[0].item)));
  if (test) work.check(*test);
  const auto fit_without = [&](Index fold) {
    return work.fit(settings.classifier, settings.mean, train, labels,
                    places_where([&](Index item) { return fold_of[item] != fold && !is_among(bad, item); }));
  };

  ClassifyResult result{.classes = labels.names};
  Predictions predictions;
  if (crosses) {
    predictions = {std::vector<std::int32_t>(train.size()), std::vector<double>(train.size()), bad};
    for (Index fold = 0; fold <= std::ranges::max(fold_of); ++fold) {
      const Items points = train.select(places_where([&](Index item) { return fold_of[item] == fold; }));
      const Predictions part = work.predict(fit_without(fold), points);
      result.folds.push_back(score_among(part, labels, points, labels));
      for (Index i = 0; i < points.size(); ++i)
        predictions.classes[points.place_in_array(i)] = part.classes[i];
      for (Index i = 0; i < std::ssize(part.distances); ++i)
        predictions.distances[points.place_in_array(i)] = part.distances[i];
    }
  }
  if (!crosses || !settings.model.empty()) {
    const Classifier classifier = fit_without(crosses ? -1 : 0);
    if (!crosses) predictions = work.predict(classifier, tested);
    ranks.on_root([&] {
      if (model) save_classifier(classifier, train.array(), element_of<Real>(), *model);
    });
  }
  if (truth && tested.size() > 0) result.score = score_among(predictions, labels, tested, *truth);
  file.write(predictions, crosses ? std::vector<Index>(fold_of.begin(), fold_of.end()) : held_out,
             result.score);
  result.array = {tested.size(), std::ssize(predictions.bad), file.shape(), element_of<Real>()};
  return result;
}

void check_choices(const ClassifySettings& settings) {
  const int ways = (settings.test.empty() ? 0 : 1) + (settings.split.empty() ? 0 : 1) +
                   (settings.folds || !settings.groups.empty() ? 1 : 0);
  if (ways > 1 || (ways == 0 && (settings.model.empty() || !settings.output.label.empty())))
    throw InputError(fmt::format(
        "give one way to test: an array of points, or {}, or {} and {}\nOnly to train, use {} with no {}.",
        key("split"), key("folds"), key("groups"), key("save-model"), key("output")));
  if (settings.test.empty() && !settings.test_labels.empty())
    throw InputError(fmt::format("{} needs an array of points to test", key("test-labels")));
  if (!settings.test.empty() && settings.test_labels.empty() && settings.output.label.empty())
    throw InputError(fmt::format("{} is needed for the labels, or {} for the accuracy", key("output"),
                                 key("test-labels")));
  if (settings.classifier.method == "mean" && settings.classifier.neighbours != 1)
    throw InputError(fmt::format("{} needs {}", key("k"), key("method", "knn")));
  if (!settings.model.empty() && settings.model == settings.output.label)
    throw InputError(fmt::format("{} and {} name the same file", key("output"), key("save-model")));
}

}  // namespace

void ClassifierSettings::declare(SettingList& list) {
  list.include(manifold);
  list.choice("method", method, {"mean", "knn"},
              "The class of the nearest mean, or of most of the k nearest points");
  list.integer("k", neighbours, {1, 1 << 20}, "knn: how many points vote");
}

void ClassifySettings::declare(SettingList& list) {
  list.argument("train", train, "Points");
  list.argument("labels", labels, "Their classes: whole numbers or text");
  list.argument("test", test, "Points to classify, unless some of 'train' are").optional();
  list.output(output, "Their labels, and the /distance of the nearest voter: .h5, .npy, .csv or .csv.gz")
      .by_default("none");
  list.include(classifier);
  list.text("test-labels", test_labels, "ARRAY", "The true classes of 'test', for the accuracy")
      .by_default("none");
  list.text("split", split, "ARRAY",
            "Test on the points of 'train' that are 1 here, and train on those that are 0")
      .by_default("none");
  list.text("groups", groups, "ARRAY",
            "Cross-validate, keeping each of these groups (subjects, say) in one fold")
      .by_default("none");
  list.integer("folds", folds, {2, INT32_MAX},
               "Cross-validate in this many folds; without groups, given or in the file, they are random and "
               "stratified")
      .by_default("one for each group");
  list.text("save-model", model, "FILE",
            "For 'manifold predict'; after cross-validation it is trained on all")
      .by_default("none")
      .operational();
  list.include(mean);
  list.include(arrays);
  list.include(cache);
}

void PredictSettings::declare(SettingList& list) {
  list.argument("model", model, "From 'manifold classify --save-model'");
  list.argument("points", test, "To classify");
  list.output(output, "Their labels, and the /distance of the nearest voter: .h5, .npy, .csv or .csv.gz")
      .required();
  list.text("test-labels", test_labels, "ARRAY", "Their true classes, for the accuracy").by_default("none");
  list.include(arrays);
  list.include(cache);
}

ClassifyResult classify(const ClassifySettings& settings, Runtime& runtime) {
  check_choices(settings);
  std::vector<Items> arrays;
  for (const std::string& name : given({settings.train, settings.test}))
    arrays.emplace_back(
        name,
        form_without(name, {settings.labels, settings.test_labels, settings.split, settings.groups},
                     point_form(settings.classifier.manifold)),
        settings.arrays, runtime.ranks());
  arrays.front().require_like(arrays.back());
  const ArrayReader& training = arrays.front().array();
  require_same_columns(training.name(), training.headings(), true, arrays.back());
  if (!settings.test_labels.empty())
    require_held_out(training, arrays.back().array(), runtime.ranks(),
                     fmt::format("Give other points, or cross-validate with {}.", key("folds")));
  const std::optional<Items> test = settings.test.empty() ? std::nullopt : std::optional(arrays.back());
  return in_precision(settings.arrays, arrays, [&]<class Real>(Real) {
    return classify_as<Real>(settings, arrays.front(), test, runtime);
  });
}

ClassifyResult predict(const PredictSettings& settings, Runtime& runtime) {
  const Classifier classifier = load_classifier(settings.model, runtime.ranks());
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
                      given({settings.model, settings.test, settings.test_labels}), runtime);
  return in_precision(settings.arrays, arrays, [&]<class Real>(Real) {
    const auto manifold = open_manifold<Real>(classifier.settings.manifold, points.array(), runtime);
    const Predictions predictions =
        Classification<Real>{*manifold, settings.arrays, settings.cache, runtime}.predict(classifier, points);
    ClassifyResult result{{points.size(), std::ssize(predictions.bad), file.shape(), element_of<Real>()},
                          classifier.labels.names};
    if (truth) result.score = score_among(predictions, classifier.labels, points, *truth);
    file.write(predictions, {}, result.score);
    return result;
  });
}

}  // namespace infogeo::geometry
