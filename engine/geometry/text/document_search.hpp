#pragma once

#include "engine/data/result_stream.hpp"
#include "engine/geometry/detail/neighbours.hpp"
#include "engine/geometry/text/commands.hpp"
#include "engine/geometry/text/corpus_pieces.hpp"

namespace infogeo::geometry {

/// Documents as sparse unit vectors, whose gap is 1 less their product. Each rank compares some queries with
/// all the candidates.
class DocumentSearch {
 public:
  /// Collective.
  DocumentSearch(const std::string& queries, const std::string& candidates, const DocumentMetric& metric,
                 Runtime& runtime);

  const CorpusFile& queries() const { return *queries_; }
  const CorpusFile& candidates() const { return *candidates_; }
  /// Documents without words, in order. Unless they are to be skipped, the constructor throws at one.
  const std::vector<BadItem>& empty_queries() const { return empty_queries_; }
  const std::vector<BadItem>& empty_candidates() const { return empty_candidates_; }

  /// Throws unless there are that many candidates.
  void require_candidates(Index count) const;
  /// How many queries to give at a time, if each has that many results.
  Index batch(Index results) const;
  std::vector<double> all_gaps(Range queries);
  Neighbours<double> nearest_gaps(Range queries, Index kept);
  double distance_of(double gap) const;

  /// An item for each query, and /status if empty documents are skipped.
  ResultLayout layout(std::vector<ResultPart> parts, Attributes attributes) const;
  std::vector<std::string> paths() const { return paths_; }

 private:
  using TileUse = std::function<void(Rows<const double> tile, Range candidates, const Status* statuses)>;

  std::vector<BadItem> survey(const Corpus& corpus, std::vector<std::int64_t>& frequencies) const;
  void read_weights();
  std::vector<double> unit_values(const DocumentSet& set) const;
  void for_tiles(Range queries, const TileUse& use);

  const DocumentMetric& metric_;
  Runtime& runtime_;
  Device& device_;
  std::vector<std::string> paths_;
  std::unique_ptr<CorpusFile> queries_;
  std::unique_ptr<CorpusFile> candidates_;
  CorpusPieces pieces_;
  std::vector<BadItem> empty_queries_;
  std::vector<BadItem> empty_candidates_;
  std::vector<double> weights_;
  Buffer<double> tile_;
};

}  // namespace infogeo::geometry
