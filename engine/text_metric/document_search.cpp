#include "engine/text_metric/document_search.hpp"

#include <numbers>

#include "engine/io/errors.hpp"
#include "engine/neighbours/vote.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/runtime/signals.hpp"
#include "engine/topics/model_file.hpp"
#include "kernels/distributions.hpp"

namespace infogeo::text_metric {

DistanceKernel diffusion_kernel(double time, bool with_prefactor, Index terms) {
  const double logarithm =
      with_prefactor ? -static_cast<double>(terms - 1) / 2 * std::log(4 * std::numbers::pi * time) : 0;
  if (std::abs(logarithm) > 600)
    throw input_error("with {} terms the prefactor is exp({:.0f}), which is out of range\nLeave out {}.",
                      terms, logarithm, key("prefactor"));
  return [=](double distance) { return std::exp(logarithm - distance * distance / (4 * time)); };
}

DocumentSearch::DocumentSearch(const CorpusFile& queries, const CorpusFile& candidates, DocumentMetric metric,
                               std::optional<Index> cache_mebibytes, Runtime& runtime)
    : metric_(std::move(metric)),
      runtime_(runtime),
      device_(runtime.device()),
      queries_(queries),
      candidates_(candidates),
      pieces_(candidates, {0, candidates.documents()}, cache_mebibytes),
      weights_(candidates.terms(), 1),
      search_(device_) {
  if (metric_.inverse && metric_.weights.empty())
    throw input_error("{} needs {}", key("inverse"), key("weights"));
  if (metric_.metric != Metric::fisher_rao && !metric_.weights.empty())
    throw input_error("{} needs {}", key("weights"), key("metric", "fisher-rao"));
  runtime.ranks().on_root([&] {
    topics::require_vocabulary(queries_.vocabulary(), queries_.name(), candidates_.vocabulary(),
                               candidates_.name());
  });
  if (!metric_.weights.empty()) read_weights();
  std::vector<std::int64_t> frequencies;
  empty_queries_ = survey(queries_, frequencies);
  empty_candidates_ = survey(candidates_, frequencies);
  for (std::size_t j = 0; j < weights_.size() && metric_.metric == Metric::tfidf_cosine; ++j)
    weights_[j] = 1 + std::log(static_cast<double>(1 + candidates_.documents()) /
                               static_cast<double>(1 + frequencies[j]));
}

std::vector<BadItem> DocumentSearch::survey(const Corpus& corpus,
                                            std::vector<std::int64_t>& frequencies) const {
  const Ranks& ranks = runtime_.ranks();
  std::vector<BadItem> empty;
  frequencies.assign(corpus.terms(), 0);
  ranks.on_each([&] {
    CorpusPieces(corpus, Range{0, corpus.documents()}.piece(ranks.rank(), ranks.size()), 0)
        .for_each([&](Index first, const DocumentSet& set) {
          for (const std::int32_t word : set.words) ++frequencies[word];
          for (Index d = 0; d < set.size(); ++d) {
            if (set[d].size() > 0) continue;
            if (metric_.on_error == OnError::fail)
              refuse_item(fmt::format("{}[{}] has no word of the vocabulary, so it is no distribution",
                                      corpus.name(), first + d));
            empty.push_back({first + d, Status::unnormalised});
          }
        });
  });
  ranks.sum(frequencies);
  return ranks.join(empty);
}

void DocumentSearch::read_weights() {
  const Items given(metric_.weights, {.items = candidates_.terms()}, {}, runtime_.ranks());
  const ArrayReader& array = given.array();
  if (given.size() != candidates_.terms())
    throw input_error("{} has {} weights, but {} has {} terms", array.name(), given.size(),
                      candidates_.name(), candidates_.terms());
  runtime_.ranks().on_each([&] {
    if (!array.ids().empty() && array.ids() != candidates_.vocabulary())
      throw input_error(
          "the terms of {} are not those of {}\nFit the metric to a corpus with this vocabulary.",
          array.name(), candidates_.name());
    given.read({0, given.size()}, weights_.data());
  });
  for (Index j = 0; j < given.size(); ++j) {
    const bool usable = weights_[j] >= 1e-140 && weights_[j] <= 1e140;
    if (!usable)
      throw input_error("{} is {}, but a weight must be positive: from 1e-140 to 1e140", given.name_of(j),
                        weights_[j]);
    if (metric_.inverse) weights_[j] = 1 / weights_[j];
  }
}

void DocumentSearch::require_candidates(Index count) const {
  if (const Index usable = candidates_.documents() - std::ssize(empty_candidates_); usable < count)
    throw input_error("{} has {} documents with words, and {} or more are needed", candidates_.name(), usable,
                      count);
}

Index DocumentSearch::batch(Index results) const {
  // The table has a row for each word of the batch, so both of its sides are bounded.
  const Index most = std::min<Index>(device_.is_host() ? 512 : 1024, queries_.documents_holding(1 << 16));
  return round_up(std::clamp<Index>((Index{1} << 24) / results, 1, most), SparseGaps::panel);
}

std::vector<double> DocumentSearch::unit_values(const DocumentSet& set) const {
  const bool takes_roots = metric_.metric == Metric::fisher_rao;
  std::vector<double> values(set.words.size());
  for (Index d = 0; d < set.size(); ++d) {
    double squares = 0;
    for (Index e = set.offsets[d]; e < set.offsets[d + 1]; ++e) {
      const double weighted = set.counts[e] * weights_[set.words[e]];
      values[e] = takes_roots ? std::sqrt(weighted) : weighted;
      squares += values[e] * values[e];
    }
    const double scale = 1 / std::sqrt(squares);
    for (Index e = set.offsets[d]; e < set.offsets[d + 1]; ++e) values[e] *= scale;
  }
  return values;
}

void DocumentSearch::for_blocks(Range queries, const ExactSearch<double>::Visit& visit) {
  constexpr Index panel = SparseGaps::panel;
  const DocumentSet set = queries_.read(queries.first, queries.last);
  const std::vector<double> values = unit_values(set);
  std::vector<std::int32_t> row_of(weights_.size());
  std::int32_t rows = 1;
  for (const std::int32_t word : set.words) {
    if (row_of[word] == 0) row_of[word] = rows++;
  }
  std::vector<double> table(round_up(set.size(), panel) * rows);
  for (Index q = 0; q < set.size(); ++q) {
    for (Index e = set.offsets[q]; e < set.offsets[q + 1]; ++e)
      table[(q / panel * rows + row_of[set.words[e]]) * panel + q % panel] = values[e];
  }
  const Buffer<double> table_there(device_, table);
  const Buffer<std::int32_t> rows_there(device_, row_of);
  pieces_.for_each([&](Index first, const DocumentSet& piece) {
    std::vector<Status> statuses;
    for (Index c = 0; c < piece.size(); ++c)
      statuses.push_back(piece[c].size() > 0 ? Status::fine : Status::unnormalised);
    const Buffer<Status> statuses_there(device_, statuses);
    const Buffer<Index> offsets(device_, piece.offsets);
    const Buffer<std::int32_t> words(device_, piece.words);
    const Buffer<double> weights(device_, unit_values(piece));
    const auto fill = [&](Range columns, double* tile) {
      device_.matrices<double>().distributions().sparse_gaps(columns.size(),
                                                             {table_there.view().data,
                                                              rows,
                                                              rows_there.view().data,
                                                              set.size(),
                                                              offsets.view().data + (columns.first - first),
                                                              words.view().data,
                                                              weights.view().data,
                                                              {tile, columns.size()}});
    };
    visit({{first, first + piece.size()}, device_.is_host() ? 2040 : 8192, fill, statuses_there.view().data});
    device_.synchronize();
  });
}

std::vector<double> DocumentSearch::all_gaps(Range queries) {
  const Index width = candidates_.documents();
  const Buffer<double> gaps(device_, queries.size() * width);
  search_.all_distances(queries.size(), [&](const auto& visit) { for_blocks(queries, visit); },
                        {gaps.view().data, width});
  return gaps.to_host();
}

Neighbours<double> DocumentSearch::nearest_gaps(Range queries, Index k) {
  return search_.nearest(queries.size(), candidates_.documents(), k,
                         [&](const auto& visit) { for_blocks(queries, visit); });
}

double DocumentSearch::distance_of(double gap) const {
  return metric_.metric == Metric::fisher_rao ? 4 * std::asin(std::sqrt(gap / 2)) : gap;
}

std::vector<std::int64_t> DocumentSearch::measure(Range queries, std::optional<Index> nearest,
                                                  const DistanceKernel& kernel, std::span<double> out) {
  const Index width = nearest.value_or(candidates_.documents());
  Neighbours<double> found = nearest ? nearest_gaps(queries, width) : Neighbours<double>{all_gaps(queries)};
  for (std::size_t place = 0; place < out.size(); ++place)
    out[place] = kernel(distance_of(found.distances[place]));
  for (Index row = 0; row < queries.size(); ++row) {
    for (const BadItem& column : empty_candidates_) {
      if (!nearest) out[row * width + column.item] = NAN;
    }
    if (!is_among(empty_queries_, queries.first + row)) continue;
    std::ranges::fill(out.subspan(row * width, width), NAN);
    if (nearest) std::fill_n(&found.indices[row * width], width, -1);
  }
  return std::move(found.indices);
}

DocumentClasses DocumentSearch::classify(const std::vector<std::int32_t>& class_of, Index k) {
  const Ranks& ranks = runtime_.ranks();
  const Index count = queries_.documents();
  const Range share = Range{0, count}.piece(ranks.rank(), ranks.size());
  DocumentClasses mine;
  Progress progress(runtime_, "classifying", "documents", count);
  ranks.on_each([&] {
    std::vector<std::int32_t> votes;
    for (Index first = share.first, step = batch(k); first < share.last; first += step) {
      const Range now{first, std::min(first + step, share.last)};
      const Neighbours<double> nearest = nearest_gaps(now, k);
      for (Index i = 0; i < now.size(); ++i) {
        const bool is_empty = is_among(empty_queries_, first + i);
        mine.classes.push_back(
            is_empty ? -1 : count_votes(std::span(nearest.indices).subspan(i * k, k), class_of, votes));
        mine.distances.push_back(is_empty ? NAN : distance_of(nearest.distances[i * k]));
      }
      throw_if_interrupted();
      progress.update(std::min(now.last * ranks.size(), count));
    }
  });
  return {ranks.join(mine.classes), ranks.gather(mine.distances)};
}

}  // namespace infogeo::text_metric
