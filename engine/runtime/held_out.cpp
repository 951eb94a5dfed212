#include "engine/runtime/held_out.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/io/errors.hpp"

namespace infogeo {

void require_held_out(const ArrayReader& training, const ArrayReader& test, const Ranks& ranks,
                      std::string_view advice) {
  const Index width = training.item_size();
  const Index at_once = ceil_div(Index{1} << 16, width);
  std::vector<float> values(at_once * width);
  const auto key_of = [&](Index row) {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(&values[row * width]), width * sizeof(float)});
  };
  std::vector<std::int64_t> copies(
      std::min<Index>(test.items(), 64));  // in training, of each item of a sample
  ranks.on_each([&] {
    std::unordered_multimap<std::size_t, Index> sample;
    for (Index k = 0; k < std::ssize(copies); ++k) {
      test.read(k * test.items() / std::ssize(copies), 1, values.data());
      sample.emplace(key_of(0), k);
    }
    const Range mine = Range{0, training.items()}.piece(ranks.rank(), ranks.size());
    for (Index first = mine.first; first < mine.last; first += at_once) {
      const Index count = std::min(at_once, mine.last - first);
      training.read(first, count, values.data());
      for (Index row = 0; row < count; ++row) {
        for (auto [same, end] = sample.equal_range(key_of(row)); same != end; ++same) ++copies[same->second];
      }
    }
  });
  ranks.sum(copies);
  const bool may_be_chance = test.items() < std::min<Index>(training.items(), 8);
  if (may_be_chance || 5 * std::ranges::count(copies, 1) <= 3 * std::ssize(copies)) return;
  throw input_error("{} holds training items, from {}, so its score would be no test\n{}", test.name(),
                    training.name(), advice);
}

std::optional<Labels> groups_to_keep_whole(const Source& source, const ArrayReader& items,
                                           const Runtime& runtime) {
  std::optional<Labels> groups;
  runtime.ranks().on_each([&] { groups = recorded_groups(source, items); });
  if (groups)
    runtime.note(
        fmt::format("each of the {} groups of {} stays in one fold", groups->names.size(), groups->source));
  return groups;
}

}  // namespace infogeo
