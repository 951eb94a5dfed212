#pragma once

#include "engine/data/items.hpp"
#include "engine/geometry/search/forest.hpp"

namespace infogeo::geometry {

constexpr FileFormat index_format{"infogeo-index", 1, "an index from 'manifold index'"};

/// The root's writer. The tables come last, in order.
class IndexWriter {
 public:
  IndexWriter(const OutputFile& output, const Attributes& attributes, const Items& points, Element precision);

  void add_hashes(const std::vector<double>& pole, const HashFunctions& hashes);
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
  explicit IndexReader(const std::string& path);

  ManifoldSettings manifold() const;
  std::vector<double> pole(const Shape& point_shape) const;
  /// Of the functions, all that a query needs.
  HashFunctions hashes(Index chart_size) const;
  /// The points that are not bad.
  Index indexed() const { return file_.dataset("/tables/0/order").size(); }
  Forest forest(const HashFunctions& hashes) const;
  std::vector<std::int32_t> order(Index table, Index points) const;

  /// Of the points, at /item_ids, or of their /columns. Empty if they had none.
  std::vector<std::string> names(const std::string& path) const;
  [[noreturn]] void damaged(const char* part) const;

 private:
  Hdf5File file_;
};

}  // namespace infogeo::geometry
