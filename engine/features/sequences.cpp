#include "engine/features/sequences.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "engine/data/items.hpp"
#include "engine/data/table_columns.hpp"
#include "engine/data/whole_array.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::features {
namespace {

std::vector<Index> places_in(Range range) {
  std::vector<Index> places(range.size());
  std::iota(places.begin(), places.end(), range.first);
  return places;
}

}  // namespace

void SequenceSettings::declare(SettingList& list, const char* what, const char* usual_axis) {
  list.argument("samples", samples, fmt::format("An array of {}, or of all their samples as rows", what));
  list.integer("sample-axis", sample_axis, {0, 8}, "The axis along which one's samples run, from 0")
      .by_default(usual_axis);
  list.text("offsets", offsets, "ARRAY", "The row at which each starts, from 0, and then the number of rows")
      .by_default("none");
  list.text("groups", groups, "ARRAY", "Instead, the name or number of the one that each row is in")
      .by_default("none");
  list.text("labels", labels, "ARRAY", "With --groups, each row's class, to pass on as /labels")
      .by_default("none");
}

Sequences::Sequences(const SequenceSettings& settings, bool samples_come_first, const ArraySettings& arrays,
                     const Ranks& ranks)
    : items_(settings.samples, form_without(settings.samples, {settings.groups, settings.labels}), arrays,
             ranks),
      width_(items_.array().item_size()),
      sources_{.files = given({settings.samples, settings.offsets, settings.groups, settings.labels}),
               .precision = items_.array().precision()} {
  if (given({settings.offsets, settings.groups, settings.sample_axis ? "given" : ""}).size() > 1)
    throw InputError(
        fmt::format("give one of {}, {} and {}", key("sample-axis"), key("offsets"), key("groups")));
  if (!settings.labels.empty() && settings.groups.empty())
    throw InputError(fmt::format("{} goes with {}", key("labels"), key("groups")));
  if (items_.size() * width_ == 0) throw InputError(items_.array().name() + " is empty");
  if (!settings.offsets.empty()) {
    divide_at_offsets(settings.offsets, ranks);
  } else if (!settings.groups.empty()) {
    divide_by_groups(settings, ranks);
  } else {
    divide_by_axis(settings, samples_come_first);
  }
  sources_.count = members_.empty() ? items_.size() : std::ssize(members_);
}

void Sequences::divide_by_axis(const SequenceSettings& settings, bool samples_come_first) {
  const Shape& shape = items_.array().item_shape();
  const Index last = std::ssize(shape);
  if (!settings.sample_axis && !samples_come_first && last > 0)
    throw InputError(fmt::format(
        "{} has the shape ({}, {}), and which axis is time is not known\nGive {}: 0 for one series, 1 for "
        "series x time x channels, 2 for series x channels x time. Rows of several series need {} or {}.",
        items_.array().name(), items_.size(), fmt::join(shape, ", "), key("sample-axis"), key("offsets"),
        key("groups")));
  const Index axis = settings.sample_axis.value_or(last > 1 ? 1 : 0);
  if (axis > 1 && axis != last)
    throw InputError(fmt::format("{} has {} axes, and {} is 0, 1 or the last", items_.array().name(),
                                 last + 1, key("sample-axis")));
  if (axis == 0 || last == 0) {
    members_ = {places_in({0, items_.size()})};
    sources_.name_of = [items = items_](Index /*sequence*/) { return items.array().name(); };
    return;
  }
  is_sideways_ = axis > 1;
  width_ /= shape[axis - 1];
  sources_.ids = items_.array().ids();
  sources_.name_of = [items = items_](Index sequence) { return items.name_of(sequence); };
}

void Sequences::divide_at_offsets(const std::string& specification, const Ranks& ranks) {
  const Items given(specification, {}, {}, ranks);
  const Vector offsets = WholeArray(given, {}, ranks).rows.col(0);
  const Index count = offsets.size() - 1;
  if (offsets[0] != 0 || offsets[count] != static_cast<double>(items_.size()))
    throw InputError(fmt::format("{} runs from {} to {}, but must run from 0 to {}, the number of rows in {}",
                                 given.array().name(), offsets[0], offsets[count], items_.size(),
                                 items_.array().name()));
  for (Index i = 1; i <= count; ++i) {
    if (offsets[i] < offsets[i - 1] || offsets[i] > offsets[count] || offsets[i] != std::floor(offsets[i]))
      throw InputError(fmt::format("{} is {}, but offsets are whole numbers that never fall",
                                   given.name_of(i), offsets[i]));
    members_.push_back(places_in({static_cast<Index>(offsets[i - 1]), static_cast<Index>(offsets[i])}));
  }
  sources_.name_of = [name = items_.array().name(), offsets](Index i) {
    return fmt::format("sequence {} of {}, from row {},", i, name, offsets[i]);
  };
}

void Sequences::divide_by_groups(const SequenceSettings& settings, const Ranks& ranks) {
  const Labels groups = labels_of(items_, settings.groups, ranks).value_or(Labels{});
  const std::optional<Labels> classes = labels_of(items_, settings.labels, ranks);
  std::vector<Index> sequence_of(groups.names.size(), -1);
  for (Index row = 0; const std::int32_t group : groups.codes) {
    if (sequence_of[group] < 0) {
      sequence_of[group] = std::ssize(members_);
      members_.emplace_back();
      sources_.ids.push_back(groups.names[group]);
    }
    std::vector<Index>& rows = members_[sequence_of[group]];
    rows.push_back(row++);
    if (classes && classes->codes[rows.back()] != classes->codes[rows[0]])
      throw InputError(fmt::format("{}[{}] and [{}] differ, but both are in the group '{}'", classes->source,
                                   rows[0], rows.back(), groups.names[group]));
  }
  if (classes) {
    sources_.labels = Labels{classes->source, classes->names, classes->are_numbers};
    for (const std::vector<Index>& rows : members_) sources_.labels->codes.push_back(classes->codes[rows[0]]);
  }
  sources_.name_of = [name = items_.array().name(), ids = sources_.ids](Index i) {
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
  const Index usual_size = ceil_div(items_.size() * items_.array().item_size(), sources_.count);
  return {std::move(parts),
          [this, compute = std::move(compute)](Index sequence) -> Extraction::Task {
            return [&compute, samples = read(sequence)] {
              if (samples.rows() == 0) refuse_source(Status::not_positive, "has no samples");
              for (Index i = 0; i < samples.rows(); ++i) {
                if (!samples.row(i).allFinite())
                  refuse_source(Status::not_finite, fmt::format("is not finite at its sample {}", i));
              }
              return compute(samples);
            };
          },
          std::clamp<Index>((1 << 16) / usual_size, 1, 256)};
}

}  // namespace infogeo::features
