#pragma once

// Approximate nearest neighbours by hashing in the tangent space at the mean (Turaga and Chellappa, 2010).

#include "engine/geometry/classify.hpp"

namespace infogeo::geometry {

struct IndexSettings {
  std::string points;
  std::string pole;
  std::string hash = "quantised";
  std::optional<Index> tables;
  Index bucket = 32;
  Sink output;
  ManifoldSettings manifold;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct IndexResult {
  ArrayResult array;
  Index tables = 0;
  Index point_bytes = 0;
  Index table_bytes = 0;
};

struct NeighbourSettings {
  std::string index;
  std::string queries;
  Index neighbours = 1;
  std::optional<Index> candidates;
  Index recall = 0;
  std::string labels;
  std::string test_labels;
  Sink output;
  ArraySettings arrays;

  void declare(SettingList& list);
};

struct NeighbourResult {
  ClassifyResult found;
  Index candidates = 0;
  double distances_per_query = 0;
  double seconds_per_query = 0;

  Index checked = 0;  // queries that were also searched exactly
  double recall = 0;
  double exact_seconds_per_query = 0;
};

struct VoteSettings {
  std::string labels;
  std::string groups;
  std::string status;
  std::string test_labels;
  Sink output;

  void declare(SettingList& list);
};

/// All are collective.
IndexResult build_index(const IndexSettings& settings, Runtime& runtime);
NeighbourResult search_index(const NeighbourSettings& settings, Runtime& runtime);
/// Each group's commonest label.
ClassifyResult vote_by_group(const VoteSettings& settings, Runtime& runtime);

}  // namespace infogeo::geometry
