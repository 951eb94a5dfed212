#pragma once

// Hash tables whose keys are as long as it takes to make each bucket small (Bawa, Condie and Ganesan, 2005).

#include "engine/geometry/search/hashes.hpp"

namespace infogeo::geometry {

/// Where a table's points part by one bit of their codes. Those with a 0 come first in the table's order.
struct Split {
  std::int32_t projection;
  float threshold;
  std::int32_t middle;  // the place of the first with a 1
  /// The next split of each side, or 0 if it is a bucket.
  std::array<std::int32_t, 2> next;
};

struct HashTable {
  std::vector<std::int32_t> order;  // of the points
  std::vector<Split> splits;        // none if all are one bucket

  struct Entry {
    HashCode code;
    std::int32_t point;
  };
  /// `entries` are in the order of their points.
  static HashTable build(std::vector<Entry> entries, const HashFunctions& hashes, Index table, Index bucket);
};

/// Some consecutive places in a table's order.
struct Bucket {
  std::int32_t table;
  std::int32_t first;
  std::int32_t last;
};

/// The splits of all tables.
class Forest {
 public:
  Forest(std::vector<std::vector<Split>> splits, Index points, int per_table)
      : splits_(std::move(splits)), points_(static_cast<std::int32_t>(points)), per_table_(per_table) {}

  /// Whether every way down ends, in a bucket that lies within the order.
  bool is_sound() const;

  /// Appends a query's buckets, and then those across the nearest thresholds (Lv and others, 2007), until
  /// they hold `wanted` points in all.
  void probe(std::span<const float> projections, Index wanted, std::vector<Bucket>& found) const;

 private:
  std::vector<std::vector<Split>> splits_;
  std::int32_t points_;
  int per_table_;
};

}  // namespace infogeo::geometry
