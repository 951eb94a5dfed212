#pragma once

#include "engine/data/items.hpp"
#include "engine/geometry/search/hash_tables.hpp"

namespace infogeo::geometry {

constexpr FileFormat index_format{"infogeo-index", 1, "an index from 'manifold index'"};

/// The root's writer. The tables come last, in order.
class IndexWriter {
 public:
  IndexWriter(const OutputFile& output, const Attributes& attributes, const Items& points, Element precision);

  void add_hashes(const std::vector<double>& base_point, const HashFunctions& hashes);
  void add_table(const HashTable& table);
  Index table_bytes() const { return table_bytes_; }
  void finish();

 private:
  const OutputFile& output_;
  Hdf5File file_;
  Shape point_shape_;
  Index tables_ = 0;
  Index table_bytes_ = 0;
};

/// All that a rank needs of an index, but for the points.
class IndexReader {
 public:
  explicit IndexReader(const Source& source);

  /// The settings that it was built with, the manifold's among them.
  Attributes attributes() const { return file_.attributes(); }
  std::vector<double> base_point(const Shape& point_shape) const;
  /// Reads only what a query needs of the functions: not their offsets or width.
  HashFunctions hashes(Index chart_size) const;
  /// How many points are in the tables, which leave out bad ones.
  Index indexed() const { return file_.dataset("/tables/0/order").size(); }
  Forest forest(const HashFunctions& hashes) const;
  std::vector<std::int32_t> order(Index table, Index points) const;

  /// Reads the points' names at /item_ids, or their columns' at /columns. Empty if they had none.
  std::vector<std::string> names(const std::string& path) const;
  [[noreturn]] void damaged(const char* part) const;

 private:
  Hdf5File file_;
};

}  // namespace infogeo::geometry
