#pragma once

// Hash tables whose keys are as long as it takes to make each bucket small (Bawa, Condie and Ganesan, 2005).

#include <array>
#include <span>
#include <vector>

#include "engine/io/choices.hpp"
#include "kernels/core/buffer.hpp"
#include "kernels/core/range.hpp"
#include "kernels/distributions.hpp"
#include "kernels/matrices.hpp"

namespace infogeo::geometry {

/// What a hash keeps of a point's product with a random direction.
enum class HashKind { quantised, sign };
constexpr auto names_of(HashKind /*unused*/) { return std::array{"quantised", "sign"}; }

/// A point's hashes in one table. A quantised hash is a word; a sign is one of a word's top bits.
using HashCode = std::array<std::uint16_t, 16>;

/// A chart x has the hashes floor((v . x + b) / w), or the signs of v . x, for each table's directions v.
struct HashFunctions {
  static constexpr int words = std::tuple_size_v<HashCode>;

  bool are_signs = false;
  Index tables = 0;
  std::vector<double> directions;  // (tables, per_table, the chart's size)
  std::vector<double> offsets;     // (tables, per_table)
  double width = 1;

  /// For charts that are no longer than `radius`.
  static HashFunctions draw(bool are_signs, Index tables, Index chart_size, double radius, Index seed);

  int per_table() const { return are_signs ? 4 * words : words; }

  template <class Real>
  HashCode code_of(Index table, const Real* projections) const;

  /// A code's bits are its levels: the top bit of each word, then the second of each, and so on. At each, a
  /// projection is compared with a threshold.
  int projection_at(int level) const { return level % per_table(); }
  double threshold_at(Index table, int level, const HashCode& code) const;
};

/// The hash functions' directions on a device.
template <class Real>
class Projector {
 public:
  Projector(const HashFunctions& hashes, Device& device)
      : kernels_(device.matrices<Real>().distributions()),
        per_table_(hashes.per_table()),
        directions_(device, std::vector<Real>(hashes.directions.begin(), hashes.directions.end())),
        size_(std::ssize(hashes.directions) / (hashes.tables * per_table_)),
        products_(device) {}

  /// A row for each chart, with its products with the directions of these tables.
  std::vector<Real> project(Rows<const Real> charts, Index count, Range tables) {
    const Index columns = tables.size() * per_table_;
    const Rows<const Real> directions{directions_.view().data, size_};
    kernels_.sum_pairs({charts, directions.from(tables.first * per_table_), count * columns, columns},
                       {size_, PairTerm::product}, products_.resize(count * columns).data);
    return products_.to_host();
  }

 private:
  DistributionKernels<Real>& kernels_;
  Index per_table_;
  Buffer<Real> directions_;
  Index size_;
  Buffer<Real> products_;
};

/// Where a table's points part by one bit of their codes. Points with a 0 come first in the table's order.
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
