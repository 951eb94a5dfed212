#pragma once

// Distances, kernels and classes of documents.

#include "engine/corpus/corpus_file.hpp"
#include "engine/data/items.hpp"
#include "engine/io/choices.hpp"
#include "engine/neighbours/exact_search.hpp"
#include "engine/text_metric/corpus_pieces.hpp"

namespace infogeo::text_metric {

enum class Metric { fisher_rao, tfidf_cosine };
constexpr auto names_of(Metric /*unused*/) { return std::array{"fisher-rao", "tfidf-cosine"}; }

/// How two documents are compared.
struct DocumentMetric {
  Metric metric = Metric::fisher_rao;
  Source weights;  // each term's lambda; empty if they are equal
  bool inverse = false;
  OnError on_error = OnError::fail;  // at a document without words
};

/// A function of a distance.
using DistanceKernel = std::function<double(double)>;

/// Lafferty and Lebanon's (2005) diffusion kernel, to first order.
DistanceKernel diffusion_kernel(double time, bool with_prefactor, Index terms);

/// A class for each query and the distance of its nearest voter; -1 and NaN for a query without words.
struct DocumentClasses {
  std::vector<std::int32_t> classes;
  std::vector<double> distances;  // only on the root
};

/// Documents as sparse unit vectors, whose gap is 1 less their product. Each rank compares some queries with
/// all the candidates.
class DocumentSearch {
 public:
  /// The corpora must outlive it. Collective.
  DocumentSearch(const CorpusFile& queries, const CorpusFile& candidates, DocumentMetric metric,
                 std::optional<Index> cache_mebibytes, Runtime& runtime);

  /// Documents without words, in order. Unless they are to be skipped, the constructor throws at one.
  const std::vector<BadItem>& empty_queries() const { return empty_queries_; }
  const std::vector<BadItem>& empty_candidates() const { return empty_candidates_; }

  /// Throws unless there are that many candidates.
  void require_candidates(Index count) const;
  /// How many queries to give at a time, if each has that many results.
  Index batch(Index results) const;

  /// Writes the kernel of each query's distances to `out`: those to its `nearest` candidates, whose indices
  /// it returns, or else those to all. A document without words gives NaN, and the index -1.
  std::vector<std::int64_t> measure(Range queries, std::optional<Index> nearest, const DistanceKernel& kernel,
                                    std::span<double> out);
  /// Lets each query's k nearest candidates vote. Collective.
  DocumentClasses classify(const std::vector<std::int32_t>& class_of, Index k);

 private:
  /// Counts the documents that have each term, and lists those without words. Collective.
  std::vector<BadItem> survey(const Corpus& corpus, std::vector<std::int64_t>& frequencies) const;
  void read_weights();
  std::vector<double> unit_values(const DocumentSet& set) const;
  void for_blocks(Range queries, const ExactSearch<double>::Visit& visit);
  std::vector<double> all_gaps(Range queries);
  Neighbours<double> nearest_gaps(Range queries, Index k);
  double distance_of(double gap) const;

  DocumentMetric metric_;
  Runtime& runtime_;
  Device& device_;
  const CorpusFile& queries_;
  const CorpusFile& candidates_;
  CorpusPieces pieces_;
  std::vector<BadItem> empty_queries_;
  std::vector<BadItem> empty_candidates_;
  std::vector<double> weights_;
  ExactSearch<double> search_;
};

}  // namespace infogeo::text_metric
