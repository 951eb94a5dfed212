
#include "drivers/commands/features/commands.hpp"
#include "engine/data/items.hpp"
#include "engine/data/whole_array.hpp"
#include "engine/features/features.hpp"
#include "engine/io/errors.hpp"
#include "kernels/core/random.hpp"

namespace infogeo::drivers {
namespace {

using features::Collection;
using features::Extraction;

struct ProjectionSettings {
  Source items;
  Source labels;
  Source projection;
  features::ProjectionOptions options;
  Index sample = 2000;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.argument("items", items, "An array whose first axis counts them");
    list.argument("labels", labels, "Their classes, to learn from").optional();
    list.output(output, "The projected items, and the /projection: .h5, .npy, .csv or .csv.gz").required();
    list.input("projection", projection, "ARRAY", "Apply this one, and learn none").by_default("none");
    list.integer("dimension", options.dimension, {1, INT32_MAX}, "How many directions to learn");
    list.integer("iterations", options.iterations, {0},
                 "The most steps of ascent, from each of three starts");
    list.integer("sample", sample, {3, 1 << 16}, "Items to learn from; time and memory grow with its square");
    list.include(arrays);
  }
};

/// All ranks get the directions. The rest is the root's.
struct SampledProjection {
  features::LearnedProjection learned;
  Index sample = 0;
};

/// The root learns the projection from a random sample of the items. Collective.
SampledProjection learn_from_sample(const Items& items, const Labels& labels,
                                    const ProjectionSettings& settings, Runtime& runtime) {
  std::vector<Index> places = places_without({}, items.size());
  shuffle(places, Random(runtime.seed(), RandomUse::projection_sample, 0));
  places.resize(std::min(settings.sample, items.size()));
  std::ranges::sort(places);
  const WholeArray sample(items.select(places), settings.arrays, runtime.ranks());
  std::vector<std::int32_t> classes;
  for (const Index place : sample.places) classes.push_back(labels.codes[places[place]]);
  if (std::ranges::min(classes) == std::ranges::max(classes))
    throw input_error("the {} items sampled from {} are all of one class", classes.size(),
                      items.array().name());

  SampledProjection fit;
  std::vector<double> values;
  runtime.ranks().on_root([&] {
    // A bad output is refused before the slow part.
    const OutputFile writable(settings.output, {settings.items, settings.labels});
    fit = {features::learn_projection(sample.rows, classes, settings.options, items.epsilon<double>(),
                                      items.array().name(), runtime),
           sample.rows.rows()};
    const Vector all = flat(fit.learned.directions);
    values.assign(all.begin(), all.end());
  });
  values = runtime.ranks().join(values);
  fit.learned.directions = unflat(Vector::Map(values.data(), std::ssize(values)), sample.rows.cols());
  return fit;
}

Matrix stored_projection(const Items& items, const Source& source, const Ranks& ranks) {
  const Items stored(source, {.item_rank = ArrayForm::rest}, {}, ranks);
  if (stored.array().has_saved_headings())  // of its rows
    require_same_columns(source.label(), stored.array().headings(), true, items);
  if (stored.size() != items.array().item_size())
    throw input_error(
        "{} has {} rows, but the items of {} have {} values\nName the projection, as in FILE.h5:/projection, "
        "and any column of labels, as in FILE.csv:kind.",
        stored.array().name(), stored.size(), items.array().name(), items.array().item_size());
  return WholeArray(stored, {}, ranks).rows;
}

Report project_features(const ProjectionSettings& settings, Runtime& runtime) {
  if (settings.labels.empty() && settings.projection.empty())
    throw input_error("labels are needed to learn a projection, or {} to apply one", key("projection"));
  const Ranks& ranks = runtime.ranks();
  const Items items(settings.items, form_without(settings.items, {settings.labels}), settings.arrays, ranks);
  const Collection collection{items.size(),
                              [&](Index item) { return items.name_of(item); },
                              {settings.items, settings.labels, settings.projection},
                              items.array().ids(),
                              labels_of(items, settings.labels, ranks),
                              items.array().precision()};
  std::optional<SampledProjection> fit;
  if (collection.labels && settings.projection.empty())
    fit = learn_from_sample(items, *collection.labels, settings, runtime);
  const Matrix projection =
      fit ? fit->learned.directions : stored_projection(items, settings.projection, ranks);
  const Extraction extraction{
      .parts = {{"result", {projection.cols()}}},
      .load = [&](Index item) -> Extraction::Task {
        return [&, row = Operand{read_rows(items, {item, item + 1}).row(0)}] {
          return Parts{features::project(projection, row.finite())};
        };
      },
      .batch = ceil_div(Index{1} << 16, projection.rows()),
      .extra_parts = {{"projection",
                       Element::float64,
                       {projection.rows(), projection.cols()},
                       false,
                       {},
                       {},
                       items.array().column_names()}},
      .write_extra_parts =
          [&](ResultStream& stream) { write_as(Element::float64, stream, "projection", flat(projection)); }};
  Report report = write_features(collection, extraction, "project", settings, runtime);
  if (!fit) return report;
  const features::LearnedProjection& learned = fit->learned;
  report.json.update({{"sample", fit->sample},
                      {"training_accuracy", learned.accuracy},
                      {"pca_accuracy", learned.pca_accuracy}});
  report.text += fmt::format(
      "Of the {} items learned from, {:.1f}% have their nearest neighbour's class; on principal axes, "
      "{:.1f}%\n",
      fit->sample, 100 * learned.accuracy, 100 * learned.pca_accuracy);
  return report;
}

}  // namespace

Command projection_command() {
  return make_command("features project", "Learn an orthonormal projection that keeps classes apart",
                      "pixels.h5 pixels.h5:/labels --dimension 2 -o projected.h5", project_features);
}

}  // namespace infogeo::drivers
