#include "engine/geometry/search/forest.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <queue>
#include <tuple>

namespace infogeo::geometry {
namespace {

constexpr int no_level = 16 * HashFunctions::words;

int first_level_that_differs(std::span<const HashTable::Entry> entries) {
  HashCode differences{};
  const HashCode first = entries.front().code;
  for (const HashTable::Entry& entry : entries) {
    for (int j = 0; j < HashFunctions::words; ++j) differences[j] |= entry.code[j] ^ first[j];
  }
  int level = no_level;
  for (int j = 0; j < HashFunctions::words; ++j)
    level = std::min(level, std::countl_zero(differences[j]) * HashFunctions::words + j);
  return level;
}

/// Part of a table that a query has yet to go down.
struct Branch {
  float cost;  // the sum of the squared distances to the thresholds crossed
  std::int32_t split;
  Bucket places;

  bool operator<(const Branch& other) const {
    return std::tie(cost, places.table, places.first) >
           std::tie(other.cost, other.places.table, other.places.first);
  }
};

Branch side_of(const Branch& branch, const Split& split, bool is_upper) {
  const Bucket& all = branch.places;
  return {branch.cost,
          split.next[is_upper] > 0 ? split.next[is_upper] : -1,
          {all.table, is_upper ? split.middle : all.first, is_upper ? all.last : split.middle}};
}

}  // namespace

HashTable HashTable::build(std::vector<Entry> entries, const HashFunctions& hashes, Index table,
                           Index bucket) {
  struct Part {
    std::span<Entry> entries;
    Index parent;
    int side;
  };
  HashTable built;
  for (std::vector<Part> left{{entries, -1, 0}}; !left.empty();) {
    const Part part = left.back();
    left.pop_back();
    const int level = std::ssize(part.entries) > bucket ? first_level_that_differs(part.entries) : no_level;
    if (level == no_level) {
      std::ranges::sort(part.entries, {}, &Entry::point);
      continue;
    }
    const int word = level % HashFunctions::words;
    const int bit = 0x8000 >> (level / HashFunctions::words);
    const auto ones =
        std::ranges::partition(part.entries, [&](const Entry& e) { return (e.code[word] & bit) == 0; });
    const Index here = std::ssize(built.splits);
    if (part.parent >= 0) built.splits[part.parent].next[part.side] = static_cast<std::int32_t>(here);
    built.splits.push_back({hashes.projection_at(level),
                            static_cast<float>(hashes.threshold_at(table, level, ones.front().code)),
                            static_cast<std::int32_t>(&ones.front() - entries.data()),
                            {}});
    left.push_back({part.entries.last(ones.size()), here, 1});
    left.push_back({part.entries.first(part.entries.size() - ones.size()), here, 0});
  }
  built.order.reserve(entries.size());
  for (const Entry& entry : entries) built.order.push_back(entry.point);
  return built;
}

bool Forest::is_sound() const {
  for (const std::vector<Split>& splits : splits_) {
    for (std::vector<Branch> left{{0, splits.empty() ? -1 : 0, {0, 0, points_}}}; !left.empty();) {
      const Branch branch = left.back();
      left.pop_back();
      if (branch.split < 0) continue;
      if (branch.split >= std::ssize(splits)) return false;
      const Split& split = splits[branch.split];
      if (split.projection < 0 || split.projection >= per_table_ || !std::isfinite(split.threshold) ||
          split.middle <= branch.places.first || split.middle >= branch.places.last)
        return false;
      left.insert(left.end(), {side_of(branch, split, false), side_of(branch, split, true)});
    }
  }
  return true;
}

void Forest::probe(std::span<const float> projections, Index wanted, std::vector<Bucket>& found) const {
  if (wanted >= points_) return found.push_back({0, 0, points_});
  std::priority_queue<Branch> branches;
  for (std::int32_t table = 0; table < std::ssize(splits_); ++table)
    branches.push({0, splits_[table].empty() ? -1 : 0, {table, 0, points_}});
  while (wanted > 0) {
    Branch branch = branches.top();
    branches.pop();
    while (branch.split >= 0) {
      const Split& split = splits_[branch.places.table][branch.split];
      const float gap = projections[branch.places.table * per_table_ + split.projection] - split.threshold;
      Branch across = side_of(branch, split, gap < 0);
      across.cost += gap * gap;
      branches.push(across);
      branch = side_of(branch, split, gap >= 0);
    }
    // A bucket of many equal points must not exceed the budget.
    branch.places.last =
        static_cast<std::int32_t>(std::min<Index>(branch.places.last, branch.places.first + wanted));
    found.push_back(branch.places);
    wanted -= branch.places.last - branch.places.first;
  }
}

}  // namespace infogeo::geometry
