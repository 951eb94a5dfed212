// The commands whose items are sequences of samples: sets, time series, outlines and landmarks.

#include <fmt/ranges.h>

#include <numeric>

#include "drivers/commands/features/commands.hpp"
#include "engine/data/items.hpp"
#include "engine/data/whole_array.hpp"
#include "engine/features/features.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

using features::Collection;
using features::Extraction;
using features::refuse_input;

/// How an array splits into sequences of samples.
struct SequenceSettings {
  Source samples;
  Source offsets;
  Source groups;
  Source labels;
  std::optional<Index> sample_axis;

  void declare(SettingList& list, const char* what, const char* usual_axis) {
    list.argument("samples", samples, fmt::format("An array of {}, or of all their samples as rows", what));
    list.integer("sample-axis", sample_axis, {0, 8}, "The axis along which one's samples run, from 0")
        .by_default(usual_axis);
    list.input("offsets", offsets, "ARRAY",
               "The row at which each starts, from 0, and then the number of rows")
        .by_default("none");
    list.input("groups", groups, "ARRAY", "Instead, the name or number of the one that each row is in")
        .by_default("none");
    list.input("labels", labels, "ARRAY", "With --groups, each row's class, to pass on as /labels")
        .by_default("none");
  }
};

/// Time series, sets or outlines: each is some samples, and each sample a vector.
class Sequences {
 public:
  /// With `samples_come_first`, an array of more than two axes needs no --sample-axis. Collective.
  Sequences(const SequenceSettings& settings, bool samples_come_first, const ArraySettings& arrays,
            const Ranks& ranks);

  Index width() const { return width_; }
  double epsilon() const { return items_.epsilon<double>(); }
  const Collection& collection() const { return collection_; }

  /// An extraction that calls `compute` with each sequence's samples as rows, all finite.
  Extraction extraction(std::vector<std::pair<std::string, Shape>> parts,
                        std::function<Parts(const Matrix&)> compute) const;

 private:
  void split_by_axis(const SequenceSettings& settings, bool samples_come_first);
  void split_at_offsets(const Source& source, const Ranks& ranks);
  void split_by_groups(const SequenceSettings& settings, const Ranks& ranks);
  Matrix read(Index sequence) const;

  Items items_;
  Index width_;
  Collection collection_;
  /// The items that are each sequence's samples. Without them, each item is a sequence.
  std::vector<std::vector<Index>> members_;
  bool is_sideways_ = false;
};

std::vector<Index> places_in(Range range) {
  std::vector<Index> places(range.size());
  std::iota(places.begin(), places.end(), range.first);
  return places;
}

Sequences::Sequences(const SequenceSettings& settings, bool samples_come_first, const ArraySettings& arrays,
                     const Ranks& ranks)
    : items_(settings.samples, form_without(settings.samples, {settings.groups, settings.labels}), arrays,
             ranks),
      width_(items_.array().item_size()),
      collection_{.inputs = {settings.samples, settings.offsets, settings.groups, settings.labels},
                  .precision = items_.array().precision()} {
  if ((!settings.offsets.empty() && !settings.groups.empty()) ||
      (settings.sample_axis && !(settings.offsets.empty() && settings.groups.empty())))
    throw input_error("give one of {}, {} and {}", key("sample-axis"), key("offsets"), key("groups"));
  if (!settings.labels.empty() && settings.groups.empty())
    throw input_error("{} goes with {}", key("labels"), key("groups"));
  if (items_.size() * width_ == 0) throw InputError(items_.array().name() + " is empty");
  if (!settings.offsets.empty()) {
    split_at_offsets(settings.offsets, ranks);
  } else if (!settings.groups.empty()) {
    split_by_groups(settings, ranks);
  } else {
    split_by_axis(settings, samples_come_first);
  }
  collection_.count = members_.empty() ? items_.size() : std::ssize(members_);
}

void Sequences::split_by_axis(const SequenceSettings& settings, bool samples_come_first) {
  const Shape& shape = items_.array().item_shape();
  const Index last = std::ssize(shape);
  if (!settings.sample_axis && !samples_come_first && last > 0)
    throw input_error(
        "{} has the shape ({}, {}), and which axis is time is not known\nGive {}: 0 for one series, 1 for "
        "series x time x channels, 2 for series x channels x time. Rows of several series need {} or {}.",
        items_.array().name(), items_.size(), fmt::join(shape, ", "), key("sample-axis"), key("offsets"),
        key("groups"));
  const Index axis = settings.sample_axis.value_or(last > 1 ? 1 : 0);
  if (axis > 1 && axis != last)
    throw input_error("{} has {} axes, and {} is 0, 1 or the last", items_.array().name(), last + 1,
                      key("sample-axis"));
  if (axis == 0 || last == 0) {
    members_ = {places_in({0, items_.size()})};
    collection_.name_of = [items = items_](Index /*sequence*/) { return items.array().name(); };
    return;
  }
  is_sideways_ = axis > 1;
  width_ /= shape[axis - 1];
  collection_.ids = items_.array().ids();
  collection_.name_of = [items = items_](Index sequence) { return items.name_of(sequence); };
}

void Sequences::split_at_offsets(const Source& source, const Ranks& ranks) {
  const Items given(source, {}, {}, ranks);
  const Vector offsets = WholeArray(given, {}, ranks).rows.col(0);
  const Index count = offsets.size() - 1;
  if (offsets[0] != 0 || offsets[count] != static_cast<double>(items_.size()))
    throw input_error("{} runs from {} to {}, but must run from 0 to {}, the number of rows in {}",
                      given.array().name(), offsets[0], offsets[count], items_.size(), items_.array().name());
  for (Index i = 1; i <= count; ++i) {
    if (offsets[i] < offsets[i - 1] || offsets[i] > offsets[count] || offsets[i] != std::floor(offsets[i]))
      throw input_error("{} is {}, but offsets are whole numbers that never fall", given.name_of(i),
                        offsets[i]);
    members_.push_back(places_in({static_cast<Index>(offsets[i - 1]), static_cast<Index>(offsets[i])}));
  }
  collection_.name_of = [name = items_.array().name(), offsets](Index i) {
    return fmt::format("sequence {} of {}, from row {},", i, name, offsets[i]);
  };
}

void Sequences::split_by_groups(const SequenceSettings& settings, const Ranks& ranks) {
  const Labels groups = labels_of(items_, settings.groups, ranks).value_or(Labels{});
  const std::optional<Labels> classes = labels_of(items_, settings.labels, ranks);
  std::vector<Index> sequence_of(groups.names.size(), -1);
  for (Index row = 0; const std::int32_t group : groups.codes) {
    if (sequence_of[group] < 0) {
      sequence_of[group] = std::ssize(members_);
      members_.emplace_back();
      collection_.ids.push_back(groups.names[group]);
    }
    std::vector<Index>& rows = members_[sequence_of[group]];
    rows.push_back(row++);
    if (classes && classes->codes[rows.back()] != classes->codes[rows[0]])
      throw input_error("{}[{}] and [{}] differ, but both are in the group '{}'", classes->source, rows[0],
                        rows.back(), groups.names[group]);
  }
  if (classes) {
    collection_.labels = Labels{classes->source, classes->names, classes->are_numbers};
    for (const std::vector<Index>& rows : members_)
      collection_.labels->codes.push_back(classes->codes[rows[0]]);
  }
  collection_.name_of = [name = items_.array().name(), ids = collection_.ids](Index i) {
    return fmt::format("the group '{}' of {}", ids[i], name);
  };
}

Matrix Sequences::read(Index sequence) const {
  if (!members_.empty())
    return read_rows(items_.select(members_[sequence]), {0, std::ssize(members_[sequence])});
  const Vector values = read_rows(items_, {sequence, sequence + 1}).row(0);
  return is_sideways_ ? unflat(values, width_).transpose() : unflat(values, values.size() / width_);
}

Extraction Sequences::extraction(std::vector<std::pair<std::string, Shape>> parts,
                                 std::function<Parts(const Matrix&)> compute) const {
  const Index usual_size = ceil_div(items_.size() * items_.array().item_size(), collection_.count);
  return {std::move(parts),
          [this, compute = std::move(compute)](Index sequence) -> Extraction::Task {
            return [&compute, samples = read(sequence)] {
              if (samples.rows() == 0) refuse_input(Status::not_positive, "has no samples");
              for (Index i = 0; i < samples.rows(); ++i) {
                if (!samples.row(i).allFinite())
                  refuse_input(Status::not_finite, fmt::format("is not finite at its sample {}", i));
              }
              return compute(samples);
            };
          },
          std::clamp<Index>((1 << 16) / usual_size, 1, 256)};
}

constexpr const char* subspace_output = "An orthonormal basis for each: .h5, .npy, .csv or .csv.gz";

struct SetSettings {
  SequenceSettings sequences;
  Index dimension = 5;
  bool centre = false;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.include(sequences, "sets", "1, or 0 for a table");
    list.output(output, subspace_output).required();
    list.integer("dimension", dimension, {1, INT32_MAX}, "Of the subspace that fits each set best");
    list.flag("centre", centre, "Subtract each set's mean").or_named("center");
    list.include(arrays);
  }
};

Report extract_set_subspaces(const SetSettings& settings, Runtime& runtime) {
  const Sequences sets(settings.sequences, true, settings.arrays, runtime.ranks());
  if (settings.dimension > sets.width())
    throw input_error("samples have {} values, too few for {} {}", sets.width(), key("dimension"),
                      settings.dimension);
  const Extraction extraction =
      sets.extraction({{"result", {sets.width(), settings.dimension}}}, [&](const Matrix& samples) {
        return Parts{
            flat(features::set_subspace(samples, settings.dimension, settings.centre, sets.epsilon()))};
      });
  return write_features(sets.collection(), extraction, "sets", settings, runtime);
}

struct DynamicsSettings {
  SequenceSettings sequences;
  Index order = 2;
  Index blocks = 5;
  std::optional<Index> delays;
  bool centre = false;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.include(sequences, "time series", "none");
    list.output(output,
                "A basis for each, its /transition and /observation matrices: .h5, .npy, .csv or .csv.gz")
        .required();
    list.integer("order", order, {1, 1024}, "The dimension of the hidden state");
    list.integer("blocks", blocks, {1, 1024}, "Of the observability matrix");
    list.integer("delays", delays, {1, 1024}, "Stack this many samples into a frame")
        .by_default("the fewest that the order needs");
    list.flag("centre", centre, "Subtract each series' mean frame").or_named("center");
    list.include(arrays);
  }
};

Report extract_dynamics(const DynamicsSettings& settings, Runtime& runtime) {
  const Sequences series(settings.sequences, false, settings.arrays, runtime.ranks());
  const Index d = settings.order;
  const Index delays = settings.delays.value_or(ceil_div(d, series.width()));
  const Index p = delays * series.width();
  if (p < d)
    throw input_error("frames have {} values, too few for {} {}\nGive more {}.", p, key("order"), d,
                      key("delays"));
  const Extraction extraction = series.extraction(
      {{"result", {settings.blocks * p, d}}, {"transition", {d, d}}, {"observation", {p, d}}},
      [&](const Matrix& samples) {
        const features::LinearSystem system = features::fit_linear_system(
            samples, {d, settings.blocks, delays, settings.centre}, series.epsilon());
        return Parts{flat(system.basis), flat(system.transition), flat(system.observation)};
      });
  return write_features(series.collection(), extraction, "dynamics", settings, runtime);
}

struct OutlineSettings {
  SequenceSettings sequences;
  Index points = 100;
  bool is_closed = false;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.include(sequences, "curves", "1, or 0 for a table");
    list.output(output, "The curves: .h5, .npy, .csv or .csv.gz").required();
    list.integer("points", points, {3, 1 << 24}, "How many each gets, evenly spaced along it");
    list.flag("closed", is_closed, "The last point is joined to the first");
    list.include(arrays);
  }
};

Report extract_outlines(const OutlineSettings& settings, Runtime& runtime) {
  const Sequences curves(settings.sequences, true, settings.arrays, runtime.ranks());
  const Extraction extraction =
      curves.extraction({{"result", {settings.points, curves.width()}}}, [&](const Matrix& corners) {
        return Parts{flat(features::resample_curve(corners, settings.points, settings.is_closed))};
      });
  return write_features(curves.collection(), extraction, "outlines", settings, runtime);
}

struct LandmarkSettings {
  Source landmarks;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list) {
    list.argument("landmarks", landmarks, "Shapes, each with a row of coordinates for each landmark");
    list.output(output, subspace_output).required();
    list.include(arrays);
  }
};

Report extract_landmark_subspaces(const LandmarkSettings& settings, Runtime& runtime) {
  const Items items(settings.landmarks, {.item_rank = 2}, settings.arrays, runtime.ranks());
  const Shape shape = items.array().item_shape();
  if (shape[1] < 1 || shape[0] < shape[1] + 2)
    throw input_error(
        "the shapes of {} have {} landmarks of {} coordinates, so all are affinely alike\nGive a row for "
        "each landmark, and at least 2 more rows than columns.",
        items.array().name(), shape[0], shape[1]);
  ItemFormula formula{{items}, {{"result", shape}}};
  formula.compute = [&](const Operands& in) {
    return Parts{flat(features::landmark_subspace(unflat(in[0].finite(), shape[0]), in[0].epsilon))};
  };
  return describe_array(apply_formula(formula, "landmarks", settings, runtime), settings.output, runtime);
}

}  // namespace

std::vector<Command> sequence_commands() {
  return {
      make_command("features sets", "Sets of images or vectors as subspaces",
                   "pixels.h5 --groups pixels.h5:/labels --dimension 2 -o sets.h5", extract_set_subspaces),
      make_command("features dynamics", "Time series as the subspaces of linear dynamical models",
                   "series.h5 --sample-axis 1 --order 2 -o systems.h5", extract_dynamics),
      make_command("features outlines", "Curves with evenly spaced points",
                   "curves.h5 --closed --points 50 -o outlines.h5", extract_outlines),
      make_command("features landmarks", "Landmarks as subspaces that affine maps do not change",
                   "outlines.h5 -o subspaces.h5", extract_landmark_subspaces),
  };
}

}  // namespace infogeo::drivers
