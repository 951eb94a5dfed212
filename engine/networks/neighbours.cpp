#include "engine/networks/neighbours.hpp"

#include <fmt/format.h>

#include "engine/io/array/result_writer.hpp"
#include "engine/networks/detail/planes.hpp"
#include "engine/networks/detail/survey.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

/// Of classes with equal votes, the one with the nearest voter wins.
std::int32_t elected_class(std::span<const Candidate> voters, const Labels& labels) {
  std::map<std::int32_t, Index> votes;
  const auto class_of = [&](const Candidate& voter) { return labels.codes[voter.example]; };
  for (const Candidate& voter : voters) ++votes[class_of(voter)];
  return class_of(
      *std::ranges::max_element(voters, {}, [&](const Candidate& voter) { return votes[class_of(voter)]; }));
}

std::unique_ptr<ResultWriter> open_votes(const NeighbourSettings& settings, const ArrayReader& test,
                                         const Labels& labels) {
  std::vector<std::string> inputs;
  for (const std::string& name : {settings.train, settings.labels, settings.test, settings.test_labels,
                                  settings.tangents, settings.test_tangents}) {
    if (!name.empty()) inputs.push_back(array_path(name));
  }
  ResultLayout layout{
      {test.items()},
      {{"result", Element::int64}, {"distance", Element::float64}, {"neighbour", Element::int64}},
      "item",
      test.ids(),
      recorded_settings(settings)};
  if (!labels.are_numbers)
    layout.parts[0] = {.name = "result", .element = Element::int32, .texts = labels.names};
  return ResultWriter::open(settings.output, inputs, std::move(layout));
}

void append_vote(ResultWriter& writer, std::int32_t code, const Labels& labels, double distance,
                 Index neighbour) {
  labels.are_numbers ? writer.append("result", std::array<std::int64_t, 1>{std::stoll(labels.names[code])})
                     : writer.append("result", std::array{code});
  writer.append("distance", std::array{distance});
  writer.append("neighbour", std::array{neighbour});
}

}  // namespace

void NeighbourSettings::declare(SettingList& list) {
  list.argument("train", train, "An ARRAY or IDX file of examples");
  list.argument("labels", labels, "Their classes: whole numbers or text");
  list.argument("test", test, "Examples to classify");
  list.text("tangents", tangents, "ARRAY", "Directions at each of 'train', as from net atlas")
      .by_default("none");
  list.text("test-tangents", test_tangents, "ARRAY", "The same for 'test'").by_default("none");
  list.text("test-labels", test_labels, "ARRAY", "The true classes of 'test', for the accuracy")
      .by_default("none");
  list.batch_axis(batch_axis, "examples");
  list.integer("k", voters, {1, 1 << 16}, "How many neighbours vote");
  list.integer("candidates", candidates, {1, 1 << 16},
               "How many of the nearest points have their planes compared; at least k");
  list.output(output, "The labels, and the nearest /neighbour and its /distance: .h5, .npy, .csv or .csv.gz")
      .by_default("none");
}

NeighbourResult classify_by_neighbours(const NeighbourSettings& settings, Runtime& runtime) {
  if (settings.test_labels.empty() && settings.output.label.empty())
    throw InputError(fmt::format("{} is needed for the labels, or {} for the accuracy", key("output"),
                                 key("test-labels")));
  const Ranks& ranks = runtime.ranks();
  const bool batch_last = settings.batch_axis == BatchAxis::last;
  const ExampleSource train =
      open_on_each(ranks, {settings.train, settings.labels, batch_last}, Likelihood::softmax, false);
  if (settings.voters > train.rows())
    throw InputError(fmt::format("{} is {}, but {} has {} examples", key("k"), settings.voters,
                                 train.features().name(), train.rows()));
  const Labels& labels = *train.labels();
  // One scale for all columns keeps distances as they are, and centring keeps their digits.
  const Model model{Architecture{{train.features().item_size(), std::ssize(labels.names)}},
                    survey_examples(train, Likelihood::softmax, FeatureScaling::shared, ranks).encoding};
  const double unit = model.encoding.input.scale[0];
  if (unit == 0)
    throw InputError(fmt::format("the examples of {} are all the same", train.features().name()));
  const ExampleSource test = open_on_each(ranks, {settings.test, settings.test_labels, batch_last}, model);
  const auto tangents_of = [&](const std::string& name, const ExampleSource& source) {
    return name.empty() ? nullptr
                        : std::make_unique<TangentSource>(name, source.features(), batch_last, ranks);
  };
  const auto train_tangents = tangents_of(settings.tangents, train);
  const auto test_tangents = tangents_of(settings.test_tangents, test);
  std::unique_ptr<ResultWriter> writer;
  ranks.on_root([&] {
    if (!settings.output.label.empty()) writer = open_votes(settings, test.features(), labels);
  });

  Planes mine(train, train_tangents.get(), model.encoding, runtime.device());
  Planes queries(test, test_tangents.get(), model.encoding, runtime.device());
  if (mine.count() + queries.count() >= train.features().item_size())
    throw InputError(
        fmt::format("planes with {} and {} tangents always meet among {} features\nGive fewer tangents.",
                    mine.count(), queries.count(), train.features().item_size()));
  ranks.on_each([&] { mine.load(Range{0, train.rows()}.piece(ranks.rank(), ranks.size())); });
  PlaneSearch search(mine, runtime);
  const Index kept = std::clamp(settings.candidates, settings.voters, train.rows());
  const Index side = std::max(mine.count(), queries.count()) + 1;
  const Index at_once =
      std::clamp<Index>((1 << 25) / std::max(kept * side * side, queries.rows().columns), 1, 1024);
  Index correct = 0;
  Progress progress(runtime, "classifying", "examples", test.rows());
  for (Index first = 0; first < test.rows(); first += at_once) {
    const Range rows{first, std::min(first + at_once, test.rows())};
    ranks.on_each([&] {
      throw_if_interrupted();
      queries.load(rows);
    });
    const std::vector<Candidate> nearest = search.nearest(queries, kept);
    ranks.on_each([&] {
      for (Index i = 0; i < rows.size(); ++i) {
        const auto voters = std::span(nearest).subspan(i * kept, settings.voters);
        const std::int32_t code = elected_class(voters, labels);
        correct += test.labels() != nullptr && test.labels()->codes[first + i] == code ? 1 : 0;
        if (writer) append_vote(*writer, code, labels, unit * voters[0].distance, voters[0].example);
      }
    });
    progress.update(rows.last);
  }
  ranks.on_root([&] {
    if (writer) writer->finish();
  });
  return {test.rows(), test.labels() != nullptr ? std::optional(correct) : std::nullopt};
}

}  // namespace infogeo::networks
