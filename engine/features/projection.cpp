#include <fmt/format.h>

#include "engine/data/items.hpp"
#include "engine/data/table_columns.hpp"
#include "engine/data/whole_array.hpp"
#include "engine/features/discriminant.hpp"
#include "engine/features/extraction.hpp"
#include "engine/maths/decompositions.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::features {
namespace {

/// The root learns it from a sample, and all ranks get it.
Matrix learn_projection(const Items& items, const Labels& labels, const ProjectionSettings& settings,
                        ProjectionReport& report, Runtime& runtime) {
  std::vector<Index> places = places_without({}, items.size());
  shuffle(places, Random(runtime.seed(), RandomUse::projection_sample, 0));
  places.resize(std::min(settings.sample, items.size()));
  std::ranges::sort(places);
  const WholeArray sample(items.select(places), settings.arrays, runtime.ranks());
  std::vector<std::int32_t> classes;
  for (const Index place : sample.places) classes.push_back(labels.codes[places[place]]);
  if (std::ranges::min(classes) == std::ranges::max(classes))
    throw InputError(fmt::format("the {} items sampled from {} are all of one class", classes.size(),
                                 items.array().name()));

  std::vector<double> values;
  runtime.ranks().on_root([&] {
    const OutputFile writable(settings.output,
                              given({settings.items, settings.labels}));  // before the slow part
    const SingularSystem axes = principal_axes(centred(sample.rows), items.epsilon<double>());
    if (axes.values.size() < settings.dimension)
      throw InputError(fmt::format("the items of {} vary in {} directions, too few for {} {}",
                                   items.array().name(), axes.values.size(), key("dimension"),
                                   settings.dimension));
    const Matrix rows = axes.left * (axes.values / axes.values[0]).asDiagonal();
    const Vector all = flat(times(axes.right, learn_directions(rows, classes, settings, report, runtime)));
    values.assign(all.begin(), all.end());
  });
  values = runtime.ranks().join(values);
  return unflat(Vector::Map(values.data(), std::ssize(values)), sample.rows.cols());
}

Matrix stored_projection(const Items& items, const std::string& specification, const Ranks& ranks) {
  const Items stored(specification, {.item_rank = ArrayForm::rest}, {}, ranks);
  if (stored.array().has_saved_headings())  // of its rows
    require_same_columns(specification, stored.array().headings(), true, items);
  if (stored.size() != items.array().item_size())
    throw InputError(fmt::format(
        "{} has {} rows, but the items of {} have {} values\n"
        "Name the projection, as in FILE.h5:/projection, and any column of labels, as in FILE.csv:kind.",
        stored.array().name(), stored.size(), items.array().name(), items.array().item_size()));
  return WholeArray(stored, {}, ranks).rows;
}

}  // namespace

void ProjectionSettings::declare(SettingList& list) {
  list.argument("items", items, "An array whose first axis counts them");
  list.argument("labels", labels, "Their classes, to learn from").optional();
  list.output(output, "The projected items, and the /projection: .h5, .npy, .csv or .csv.gz").required();
  list.text("projection", projection, "ARRAY", "Apply this one, and learn none").by_default("none");
  list.integer("dimension", dimension, {1, INT32_MAX}, "How many directions to learn");
  list.integer("iterations", iterations, {0}, "The most steps of ascent, from each of three starts");
  list.integer("sample", sample, {3, 1 << 16}, "Items to learn from; time and memory grow with its square");
  list.include(arrays);
}

ProjectionResult project_features(const ProjectionSettings& settings, Runtime& runtime) {
  if (settings.labels.empty() && settings.projection.empty())
    throw InputError(
        fmt::format("labels are needed to learn a projection, or {} to apply one", key("projection")));
  const Ranks& ranks = runtime.ranks();
  const Items items(settings.items, form_without(settings.items, {settings.labels}), settings.arrays, ranks);
  const Sources sources{items.size(),
                        [&](Index item) { return items.name_of(item); },
                        given({settings.items, settings.labels, settings.projection}),
                        items.array().ids(),
                        labels_of(items, settings.labels, ranks),
                        items.array().precision()};
  ProjectionResult result;
  const Matrix projection =
      sources.labels && settings.projection.empty()
          ? learn_projection(items, *sources.labels, settings, result.fit.emplace(), runtime)
          : stored_projection(items, settings.projection, ranks);
  const Extraction extraction{
      .parts = {{"result", {projection.cols()}}},
      .load = [&](Index item) -> Extraction::Task {
        return [&, row = Operand{read_rows(items, {item, item + 1}).row(0)}] {
          return Parts{projection.transpose() * row.finite()};
        };
      },
      .batch = ceil_div(Index{1} << 16, projection.rows()),
      .notes = {{"projection",
                 Element::float64,
                 {projection.rows(), projection.cols()},
                 false,
                 {},
                 {},
                 items.array().column_names()}},
      .write_notes =
          [&](ResultStream& stream) { write_as(Element::float64, stream, "projection", flat(projection)); }};
  result.array = extract(sources, extraction, settings.output, settings.arrays,
                         recorded_operation(settings, "project"), runtime);
  return result;
}

}  // namespace infogeo::features
