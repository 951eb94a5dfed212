#include "engine/io/array/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/io/array/detail/item_reader.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

template <class T>
void encode_labels(const std::vector<T>& values, Labels& labels) {
  std::map<T, std::int32_t> places;
  for (const T& value : values) places.try_emplace(value);
  for (auto& [value, place] : places) {
    place = static_cast<std::int32_t>(labels.names.size());
    labels.names.push_back(fmt::format("{}", value));
  }
  labels.codes.reserve(values.size());
  for (const T& value : values) labels.codes.push_back(places[value]);
}

std::vector<std::int64_t> whole_labels(const arrays::StoredArray& array, Index items) {
  const auto refuse = [&](Index item, auto value) {
    throw InputError(
        fmt::format("{}[{}] is {}, which is not a label\nLabels are text, or whole numbers below 2^63.",
                    array.name, item, value));
  };
  arrays::ItemReader reader(array, 0, false);
  std::vector<std::int64_t> numbers(items);
  if (array.type.kind != arrays::NumberType::real) {
    reader.read(0, items, numbers.data());
    for (Index i = 0; i < items && array.type.kind == arrays::NumberType::natural; ++i) {
      if (numbers[i] < 0) refuse(i, static_cast<std::uint64_t>(numbers[i]));
    }
    return numbers;
  }
  std::vector<double> reals(items);
  reader.read(0, items, reals.data());
  for (Index i = 0; i < items; ++i) {
    if (reals[i] != std::floor(reals[i]) || std::abs(reals[i]) >= 0x1p63) refuse(i, reals[i]);
    numbers[i] = static_cast<std::int64_t>(reals[i]);
  }
  return numbers;
}

}  // namespace

Labels text_labels(const std::string& source, const std::vector<std::string>& texts) {
  Labels labels{source, {}, false};
  encode_labels(texts, labels);
  return labels;
}

Labels read_labels(const std::string& specification, std::int64_t items, const LabelRules& rules) {
  arrays::ArrayRequest request = arrays::parse_specification(specification);
  request.form.items = items;
  request.labels = true;
  request.names_an_item = rules.names_an_item;
  const arrays::ArrayPointer array = open_array(request);

  const Index count = arrays::product(array->shape);
  if (items < 0) items = count;
  // Numbers may have the several axes of their batch.
  const bool is_vector = std::ranges::count_if(array->shape, [](Index extent) { return extent > 1; }) <= 1;
  if (!is_vector && (count != items || array->texts)) {
    throw InputError(
        fmt::format("{} has the shape {}, but {} labels are needed\nGive a vector, with one for each item.",
                    array->name, arrays::shape_text(array->shape), items));
  }
  if (count != items) {
    throw InputError(fmt::format("{} has {} labels, but there are {} items\nGive one for each item.",
                                 array->name, count, items));
  }

  Labels labels{array->name, {}, !array->texts, {}, array->ids};
  if (labels.are_numbers) {
    encode_labels(whole_labels(*array, items), labels);
    return labels;
  }
  const std::vector<std::string>& texts = *array->texts;
  if (const auto empty = std::ranges::find(texts, ""); empty != texts.end() && !rules.allows_gaps) {
    throw InputError(
        fmt::format("{}[{}] is empty\nGive every item a label.", array->name, empty - texts.begin()));
  }
  encode_labels(texts, labels);
  if (!texts.empty() && labels.names[0].empty()) {
    labels.names.erase(labels.names.begin());
    for (std::int32_t& code : labels.codes) --code;
  }
  return labels;
}

}  // namespace infogeo
