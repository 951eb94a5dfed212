#include "engine/geometry/search/hash_tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <queue>
#include <tuple>

#include "engine/maths/decompositions.hpp"
#include "kernels/matrices/planted.hpp"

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

HashFunctions HashFunctions::draw(bool are_signs, Index tables, Index chart_size, double radius, Index seed) {
  radius = std::max(radius, 1e-30);
  HashFunctions hashes{.are_signs = are_signs, .tables = tables, .width = 4 * radius / 65536};
  for (Index table = 0; table < tables; ++table) {
    Random random(seed, RandomUse::hash_directions, table);
    // Each direction is uniform, and those of a group are at right angles, so that they tell more.
    for (Index drawn = 0; drawn < hashes.per_table(); drawn += chart_size) {
      Matrix normal(chart_size, std::min(chart_size, hashes.per_table() - drawn));
      for (double& value : normal.reshaped()) value = standard_normal(random);
      const Matrix group = singular_system(normal).polar();
      hashes.directions.insert(hashes.directions.end(), group.data(), group.data() + group.size());
    }
    for (int j = 0; j < hashes.per_table(); ++j)
      hashes.offsets.push_back(are_signs ? 0 : radius * (1 + 2 * random.uniform()));
  }
  return hashes;
}

template <class Real>
HashCode HashFunctions::code_of(Index table, const Real* projections) const {
  HashCode code{};
  for (int j = 0; j < per_table(); ++j) {
    if (are_signs) {
      code[j % words] |= projections[j] >= 0 ? 0x8000 >> (j / words) : 0;
    } else {
      const double cell = (projections[j] + offsets[table * words + j]) / width;
      code[j] = static_cast<std::uint16_t>(cell > 0 ? std::min(cell, 65535.0) : 0);
    }
  }
  return code;
}

template HashCode HashFunctions::code_of(Index, const float*) const;
template HashCode HashFunctions::code_of(Index, const double*) const;

double HashFunctions::threshold_at(Index table, int level, const HashCode& code) const {
  if (are_signs) return 0;
  const int bit = 15 - level / words;
  return ((code[level % words] >> bit | 1) << bit) * width - offsets[table * words + level % words];
}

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
