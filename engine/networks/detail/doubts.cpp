#include "engine/networks/detail/doubts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/io/text/tokeniser.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::networks {
namespace {

std::string first_few(const std::vector<std::string>& names) {
  std::vector<std::string> shown;
  for (const std::string& name : names) {
    shown.push_back(shown.size() < 12 ? name : "...");
    if (shown.size() > 12) break;
  }
  std::string text = fmt::format("{}", fmt::join(shown, ", "));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

/// Row numbers that are in order are dropped by the reader, so these are shuffled.
bool are_row_numbers(const std::vector<std::string>& ids) {
  std::set<Index> numbers;
  for (const std::string& id : ids) numbers.insert(parse_number<Index>(id).value_or(-1));
  return ids.size() > 2 && numbers.size() == ids.size() && *numbers.begin() == 0 &&
         *numbers.rbegin() == std::ssize(ids) - 1 &&
         !std::ranges::is_sorted(ids, {}, [](const std::string& id) { return parse_number<Index>(id); });
}

void doubt_classes(const Labels& labels, std::vector<std::string>& doubts) {
  if (labels.names.size() > std::max<std::size_t>(labels.codes.size() / 4, 20))
    doubts.push_back(
        fmt::format("{} examples have {} classes; if the labels are quantities, use --likelihood gaussian",
                    labels.codes.size(), labels.names.size()));
  std::map<std::string, std::string> spellings;
  for (const std::string& name : labels.names) {
    std::string plain(trim(normalise(name)));
    if (plain.ends_with('.')) plain.pop_back();
    if (plain == "nan" || plain == "na" || plain == "n/a" || plain == "#n/a" || plain == "null")
      doubts.push_back(fmt::format(
          "the label '{}' is taken for a class; if it means that there is none, remove those examples",
          name));
    if (const auto [other, is_new] = spellings.emplace(plain, name); !is_new)
      doubts.push_back(fmt::format("these labels are taken for two classes: {}",
                                   first_few({excerpt(other->second), excerpt(name)})));
    if (doubts.size() >= 5) return;
  }
}

}  // namespace

std::string describe_examples(const ExampleSource& source) {
  const ArrayReader& features = source.features();
  std::string text = fmt::format("{} examples of {} features", source.rows(), features.item_size());
  if (!features.headings().empty()) text += ": " + first_few(features.headings());
  const Labels* labels = source.labels();
  if (labels == nullptr) return text;
  std::vector<Index> sizes(labels->names.size());
  for (const std::int32_t code : labels->codes) ++sizes[code];
  std::vector<std::string> classes;
  for (const std::string& name : labels->names)
    classes.push_back(fmt::format("{} ({})", excerpt(name), sizes[classes.size()]));
  return fmt::format("{}; {} classes: {}", text, classes.size(), first_few(classes));
}

std::vector<std::string> doubts_about(const ExampleSource& source) {
  std::vector<std::string> doubts;
  const Labels* labels = source.labels();
  const std::vector<std::string>& ids = source.features().ids();
  const std::vector<std::string>& label_ids = labels != nullptr ? labels->ids : source.real_targets()->ids();
  if (ids.empty() != label_ids.empty() && are_row_numbers(ids.empty() ? label_ids : ids))
    doubts.emplace_back(
        "only one of the features and the labels has shuffled row numbers; they are paired by position");
  const std::set<std::string> distinct(ids.begin(), ids.end());
  if (2 * distinct.size() < ids.size() &&
      (labels == nullptr || !std::ranges::is_permutation(distinct, labels->names)))
    doubts.push_back(
        fmt::format("the first column of {} is taken for ids, though they repeat; to learn from it, give "
                    "each value a column of 0 and 1",
                    source.features().name()));
  if (labels != nullptr) doubt_classes(*labels, doubts);
  return doubts;
}

void require_same_targets(const ExampleSource& training, const ExampleSource& test) {
  const ArrayReader* given = test.real_targets();
  if (given == nullptr) return;
  const std::vector<std::string>& wanted = training.real_targets()->headings();
  if (given->headings() != wanted && std::ranges::is_permutation(given->headings(), wanted))
    throw InputError(fmt::format("{} has the training targets' columns in another order\nPut them as {}.",
                                 given->name(), first_few(wanted)));
}

}  // namespace infogeo::networks
