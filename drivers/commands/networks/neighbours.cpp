#include "engine/networks/neighbours.hpp"

#include "drivers/commands/command.hpp"
#include "engine/data/result_stream.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

struct NeighbourSettings {
  Source train;
  Source labels;
  Source test;
  Source test_labels;
  Source tangents;
  Source test_tangents;
  BatchAxis batch_axis = BatchAxis::first;
  networks::TangentSearchOptions search;
  Sink output;

  void declare(SettingList& list) {
    list.argument("train", train, "An ARRAY or IDX file of examples");
    list.argument("labels", labels, "Their classes: whole numbers or text");
    list.argument("test", test, "Examples to classify");
    list.input("tangents", tangents, "ARRAY", "Directions at each of 'train', as from net atlas")
        .by_default("none");
    list.input("test-tangents", test_tangents, "ARRAY", "The same for 'test'").by_default("none");
    list.input("test-labels", test_labels, "ARRAY", "The true classes of 'test', for the accuracy")
        .by_default("none");
    list.batch_axis(batch_axis, "examples");
    list.integer("k", search.voters, {1, 1 << 16}, "How many neighbours vote");
    list.integer("candidates", search.candidates, {1, 1 << 16},
                 "How many of the nearest points have their planes compared; at least k");
    list.output(output,
                "The labels, and the nearest /neighbour and its /distance: .h5, .npy, .csv or .csv.gz")
        .by_default("none");
  }
};

Report classify_by_neighbours(const NeighbourSettings& settings, Runtime& runtime) {
  using namespace networks;
  if (settings.test_labels.empty() && settings.output.label.empty())
    throw input_error("{} is needed for the labels, or {} for the accuracy", key("output"),
                      key("test-labels"));
  const Ranks& ranks = runtime.ranks();
  const bool batch_last = settings.batch_axis == BatchAxis::last;
  const ExampleSource train =
      open_on_each(ranks, {settings.train, settings.labels, batch_last}, Likelihood::softmax, false);
  if (settings.search.voters > train.rows())
    throw input_error("{} is {}, but {} has {} examples", key("k"), settings.search.voters,
                      train.features().name(), train.rows());
  const Labels& labels = *train.labels();
  const Model model = model_for_distances(train, ranks);
  const ExampleSource test = open_on_each(ranks, {settings.test, settings.test_labels, batch_last}, model);
  const auto tangents_of = [&](const Source& array, const ExampleSource& source) {
    return array.empty() ? nullptr
                         : std::make_unique<TangentSource>(array, source.features(), batch_last, ranks);
  };
  const auto train_tangents = tangents_of(settings.tangents, train);
  const auto test_tangents = tangents_of(settings.test_tangents, test);
  ResultStream stream(
      runtime, settings.output,
      {settings.train, settings.labels, settings.test, settings.test_labels, settings.tangents,
       settings.test_tangents},
      {{test.rows()},
       {label_part("result", labels), {"distance", Element::float64}, {"neighbour", Element::int64}},
       "item",
       test.features().ids(),
       recorded_settings(settings)});
  const std::optional<Index> correct =
      classify_by_tangents({train, train_tangents.get()}, {test, test_tangents.get()}, model.encoding,
                           settings.search, stream, runtime);
  stream.finish();

  Report report;
  report.json["tested"] = test.rows();
  if (!settings.output.label.empty()) {
    report.json["output"] = settings.output.label;
    report.text = fmt::format("Wrote {}: labels for {} examples\n", settings.output.label, test.rows());
  }
  if (correct) {
    const double accuracy = static_cast<double>(*correct) / static_cast<double>(test.rows());
    report.json.update({{"correct", *correct}, {"accuracy", accuracy}});
    report.text += fmt::format("Accuracy {:.2f}%: {} of {}\n", 100 * accuracy, *correct, test.rows());
  }
  return report;
}

}  // namespace

std::vector<Command> net_neighbour_commands() {
  return {make_command("net neighbours", "Classify by the nearest tangent planes",
                       "images.h5 classes.h5 more.h5 --tangents atlas.h5 -o guesses.csv",
                       classify_by_neighbours)};
}

}  // namespace infogeo::drivers
