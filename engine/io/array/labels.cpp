#include "engine/io/array/labels.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/io/array/array_reader.hpp"
#include "engine/io/array/detail/item_reader.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

/// Nothing stands for a missing label.
template <class T>
using LabelValues = std::vector<std::optional<T>>;

/// `rows` picks among the values, unless it is empty.
template <class T>
void encode_labels(const LabelValues<T>& values, const std::vector<Index>& rows, bool allows_gaps,
                   Labels& labels) {
  const Index count = rows.empty() ? std::ssize(values) : std::ssize(rows);
  const auto row_of = [&](Index item) { return rows.empty() ? item : rows[item]; };
  std::map<T, std::int32_t> places;
  for (Index item = 0; item < count; ++item) {
    if (const std::optional<T>& value = values[row_of(item)]) {
      places.try_emplace(*value);
    } else if (!allows_gaps) {
      throw input_error(
          "{}[{}] is missing\nGive every item a label. In a table, a class such as NA needs quotes around "
          "it.",
          labels.source, row_of(item));
    }
  }
  for (auto& [value, place] : places) {
    place = static_cast<std::int32_t>(labels.names.size());
    labels.names.push_back(fmt::format("{}", value));
  }
  for (Index item = 0; item < count; ++item) {
    const std::optional<T>& value = values[row_of(item)];
    labels.codes.push_back(value ? places[*value] : -1);
  }
}

LabelValues<std::int64_t> whole_labels(const arrays::StoredArray& array, Index count) {
  const auto refuse = [&](Index item, auto value) {
    throw NotLabels(
        fmt::format("{}[{}] is {}, which is not a label\nLabels are text, or whole numbers below 2^63.",
                    array.name, item, value));
  };
  arrays::ItemReader reader(array, 0, false);
  if (array.type.kind != arrays::NumberType::real) {
    std::vector<std::int64_t> numbers(count);
    reader.read(0, count, numbers.data());
    for (Index i = 0; i < count && array.type.kind == arrays::NumberType::natural; ++i) {
      if (numbers[i] < 0) refuse(i, static_cast<std::uint64_t>(numbers[i]));
    }
    return {numbers.begin(), numbers.end()};
  }
  std::vector<double> reals(count);
  reader.read(0, count, reals.data());
  LabelValues<std::int64_t> numbers(count);
  for (Index i = 0; i < count; ++i) {
    if (std::isnan(reals[i])) continue;
    if (reals[i] != std::floor(reals[i]) || std::abs(reals[i]) >= 0x1p63) refuse(i, reals[i]);
    numbers[i] = static_cast<std::int64_t>(reals[i]);
  }
  return numbers;
}

/// A table has marked its own gaps. Elsewhere, these are what a gap becomes when a column is made text.
LabelValues<std::string> class_names(const std::vector<std::string>& texts, bool knows_its_gaps) {
  LabelValues<std::string> names;
  for (const std::string& text : texts) {
    const std::string_view name = trim(text);
    const bool is_gap = name.empty() || (!knows_its_gaps && (name == "nan" || name == "<NA>"));
    names.push_back(is_gap ? std::nullopt : std::optional(composed(name)));
  }
  return names;
}

}  // namespace

std::optional<Labels> recorded_groups(const Source& source, const ArrayReader& items) {
  const Source images = recorded_part(source, "image");
  if (images.empty() && items.ids().empty()) return std::nullopt;
  const Labels groups =
      images.empty() ? text_labels(items.name(), items.ids()) : read_labels(images, items.items());
  const bool is_grouping =
      std::ssize(groups.codes) == items.items() && std::ssize(groups.names) < items.items();
  return is_grouping ? std::optional(groups) : std::nullopt;
}

Labels text_labels(const std::string& source, const std::vector<std::string>& texts) {
  Labels labels{source, {}, false};
  LabelValues<std::string> names;
  std::ranges::transform(texts, std::back_inserter(names), composed);
  encode_labels(names, {}, false, labels);
  return labels;
}

Labels read_labels(const Source& source, std::int64_t items, const LabelRules& rules) {
  arrays::ArrayRequest request = arrays::parse_specification(source);
  request.form.items = items;
  request.labels = true;
  request.names_an_item = rules.names_an_item;
  const arrays::ArrayPointer array = open_array(request);

  const Index count = arrays::product(array->shape);
  if (items < 0) items = count;
  // Numbers may have the several axes of their batch.
  const bool is_vector = std::ranges::count_if(array->shape, [](Index extent) { return extent > 1; }) <= 1;
  if (!is_vector && (count != items || array->texts ||
                     (rules.batch != nullptr && !are_alike(*rules.batch, array->shape)))) {
    throw input_error(
        "{} has the shape {}, but {} labels are needed\nGive a vector with one for each item, or the shape "
        "of their batch.",
        array->name, arrays::shape_text(array->shape), items);
  }
  if (std::ssize(array->rows.ids) != count) array->rows = {};
  const std::vector<Index> rows =
      rules.items == nullptr ? std::vector<Index>() : pair_rows(*rules.items, array->rows, true);
  if (rows.empty() && count != items) {
    const bool by_a_header = array->is_table && count == items + 1;
    throw input_error(
        "{} has {} labels, but there are {} items\nGive one for each item.{}", array->name, count, items,
        by_a_header ? fmt::format(" If its first row is a header, give {}=", key("header")) + request.path
                    : "");
  }

  Labels labels{array->name, {}, !array->texts, {}, rows.empty() ? array->rows : *rules.items};
  if (labels.are_numbers) {
    encode_labels(whole_labels(*array, count), rows, rules.allows_gaps, labels);
  } else if (rules.is_verbatim) {
    encode_labels<std::string>({array->texts->begin(), array->texts->end()}, rows, true, labels);
  } else {
    encode_labels(class_names(*array->texts, array->is_table), rows, rules.allows_gaps, labels);
  }
  return labels;
}

}  // namespace infogeo
