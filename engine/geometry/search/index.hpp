#pragma once

// Approximate nearest neighbours by hashing in the tangent space at the mean (Turaga and Chellappa, 2010).

#include "engine/geometry/search/index_file.hpp"
#include "engine/geometry/settings.hpp"
#include "engine/neighbours/exact_search.hpp"

namespace infogeo::geometry {

struct IndexOptions {
  ManifoldSettings manifold;
  HashKind hash = HashKind::quantised;
  std::optional<Index> tables;
  Index bucket = 32;
  Source base_point;  // empty for the points' mean
  ArraySettings arrays;
};

struct IndexSummary {
  ArrayResult array;
  Index tables = 0;
  Index point_bytes = 0;
  Index table_bytes = 0;
};

/// Hashes the points, and writes them with their tables and the `attributes`. Collective.
IndexSummary build_index(const Items& points, const IndexOptions& options, const Sink& output,
                         const Attributes& attributes, Runtime& runtime);

struct IndexSearchOptions {
  Index neighbours = 1;
  /// How many points to take from the tables for each query.
  std::optional<Index> candidates;
  /// How many queries to search exactly too.
  Index recall = 0;
  ArraySettings arrays;
};

template <class Real>
struct IndexMatches {
  Neighbours<Real> nearest;  // on the root; NaN and -1 for a bad query
  std::vector<BadItem> bad;
  Index candidates = 0;
  double distances_per_query = 0;
  double seconds_per_query = 0;

  Index checked = 0;  // queries that were also searched exactly
  double recall = 0;
  double exact_seconds_per_query = 0;
};

/// Finds the queries' neighbours among `points`, which are the index's own. Collective.
template <class Real>
IndexMatches<Real> search_index(const IndexReader& index, const Items& points,
                                const ManifoldSettings& settings, const Items& queries,
                                const IndexSearchOptions& options, Runtime& runtime);

}  // namespace infogeo::geometry
