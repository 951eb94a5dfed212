#include "engine/networks/detail/doubts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "engine/io/text/line_reader.hpp"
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

void require_classes(const Labels& labels) {
  if (labels.are_numbers && labels.names.size() > std::max<std::size_t>(labels.codes.size() / 2, 20))
    throw InputError(
        fmt::format("the {} labels of {} have {} different values, so they could be classes or "
                    "quantities\nGive {} for classes, or gaussian for quantities.",
                    labels.codes.size(), labels.source, labels.names.size(), key("likelihood", "softmax")));
}

void require_same_targets(const ExampleSource& training, const ExampleSource& test) {
  const ArrayReader* given = test.real_targets();
  if (given == nullptr) return;
  const std::vector<std::string>& wanted = training.real_targets()->headings();
  if (given->headings() != wanted && std::multiset(wanted.begin(), wanted.end()) ==
                                         std::multiset(given->headings().begin(), given->headings().end()))
    throw InputError(fmt::format("{} has the training targets' columns in another order\nPut them as {}.",
                                 given->name(), first_few(wanted)));
}

}  // namespace infogeo::networks
