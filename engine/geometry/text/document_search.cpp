#include "engine/geometry/text/document_search.hpp"

#include <fmt/format.h>

#include "engine/topics/model_file.hpp"
#include "kernels/core/error.hpp"
#include "kernels/distributions.hpp"

namespace infogeo::geometry {

void DocumentMetric::declare(SettingList& list) {
  list.choice("metric", metric, {"fisher-rao", "tfidf-cosine"},
              "tfidf-cosine takes its idf from the second corpus, as scikit-learn's does");
  list.text("weights", weights, "ARRAY", "Each term's lambda, from 'metric fit'").by_default("equal");
  list.flag("inverse", inverse, "Use 1 / lambda, which like idf favours rare words");
  list.choice("on-error", on_error,
              "At an empty document: stop and name it, or do the rest and write /status");
  list.include(cache);
}

DocumentSearch::DocumentSearch(const std::string& queries, const std::string& candidates,
                               const DocumentMetric& metric, Runtime& runtime)
    : metric_(metric),
      runtime_(runtime),
      device_(runtime.device()),
      paths_{queries, candidates},
      queries_(open_shared_corpus(queries, runtime.ranks())),
      candidates_(open_shared_corpus(candidates, runtime.ranks())),
      pieces_(*candidates_, {0, candidates_->documents()}, metric.cache),
      weights_(candidates_->terms(), 1),
      tile_(device_) {
  if (metric.inverse && metric.weights.empty())
    throw InputError(fmt::format("{} needs {}", key("inverse"), key("weights")));
  if (metric.metric != "fisher-rao" && !metric.weights.empty())
    throw InputError(fmt::format("{} needs {}", key("weights"), key("metric", "fisher-rao")));
  runtime.ranks().on_root([&] {
    topics::require_vocabulary(queries_->vocabulary(), queries_->name(), candidates_->vocabulary(),
                               candidates_->name());
  });
  if (!metric.weights.empty()) read_weights();
  std::vector<std::int64_t> frequencies;
  empty_queries_ = survey(*queries_, frequencies);
  empty_candidates_ = survey(*candidates_, frequencies);
  for (std::size_t j = 0; j < weights_.size() && metric.metric == "tfidf-cosine"; ++j)
    weights_[j] = 1 + std::log(static_cast<double>(1 + candidates_->documents()) /
                               static_cast<double>(1 + frequencies[j]));
}

std::vector<BadItem> DocumentSearch::survey(const Corpus& corpus,
                                            std::vector<std::int64_t>& frequencies) const {
  const Ranks& ranks = runtime_.ranks();
  std::vector<BadItem> empty;
  frequencies.assign(corpus.terms(), 0);
  ranks.on_each([&] {
    CorpusPieces(corpus, Range{0, corpus.documents()}.piece(ranks.rank(), ranks.size()), {0})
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
  const Items given(metric_.weights, {.items = candidates_->terms()}, {}, runtime_.ranks());
  const ArrayReader& array = given.array();
  paths_.push_back(array.path());
  if (given.size() != candidates_->terms())
    throw InputError(fmt::format("{} has {} weights, but {} has {} terms", array.name(), given.size(),
                                 candidates_->name(), candidates_->terms()));
  runtime_.ranks().on_each([&] {
    if (!array.ids().empty() && array.ids() != candidates_->vocabulary())
      throw InputError(
          fmt::format("the terms of {} are not those of {}\nFit the metric to a corpus with this vocabulary.",
                      array.name(), candidates_->name()));
    given.read({0, given.size()}, weights_.data());
  });
  for (Index j = 0; j < given.size(); ++j) {
    const bool usable = weights_[j] >= 1e-140 && weights_[j] <= 1e140;
    if (!usable)
      throw InputError(fmt::format("{} is {}, but a weight must be positive: from 1e-140 to 1e140",
                                   given.name_of(j), weights_[j]));
    if (metric_.inverse) weights_[j] = 1 / weights_[j];
  }
}

void DocumentSearch::require_candidates(Index count) const {
  if (const Index usable = candidates_->documents() - std::ssize(empty_candidates_); usable < count)
    throw InputError(fmt::format("{} has {} documents with words, and {} or more are needed",
                                 candidates_->name(), usable, count));
}

Index DocumentSearch::batch(Index results) const {
  // The table has a row for each word of the batch, so both of its sides are bounded.
  const Index most = std::min<Index>(device_.is_host() ? 512 : 1024, queries_->documents_holding(1 << 16));
  return round_up(std::clamp<Index>((Index{1} << 24) / results, 1, most), SparseGaps::panel);
}

std::vector<double> DocumentSearch::unit_values(const DocumentSet& set) const {
  const bool takes_roots = metric_.metric == "fisher-rao";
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

void DocumentSearch::for_tiles(Range queries, const TileUse& use) {
  constexpr Index panel = SparseGaps::panel;
  const DocumentSet set = queries_->read(queries.first, queries.last);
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
    const Index widest = device_.is_host() ? 2040 : 8192;
    for (Index start = 0; start < piece.size(); start += widest) {
      const Index width = std::min(widest, piece.size() - start);
      const Rows<double> tile{tile_.resize(set.size() * width).data, width};
      device_.matrices<double>().distributions().sparse_gaps(
          width, {table_there.view().data, rows, rows_there.view().data, set.size(),
                  offsets.view().data + start, words.view().data, weights.view().data, tile});
      use(tile, {first + start, first + start + width}, statuses_there.view().data + start);
    }
    device_.synchronize();
  });
}

std::vector<double> DocumentSearch::all_gaps(Range queries) {
  const Index width = candidates_->documents();
  const Buffer<double> gaps(device_, queries.size() * width);
  for_tiles(queries, [&](Rows<const double> tile, Range columns, const Status* /*statuses*/) {
    device_.matrices<double>().for_each_cell(
        queries.size(),
        Gather<double>{tile, nullptr, {gaps.view().data + columns.first, width}, columns.size()});
  });
  return gaps.to_host();
}

Neighbours<double> DocumentSearch::nearest_gaps(Range queries, Index kept) {
  const Buffer<double> gaps(device_, queries.size() * kept);
  const Buffer<std::int64_t> indices(device_, queries.size() * kept);
  for_tiles(queries, [&](Rows<const double> tile, Range columns, const Status* statuses) {
    device_.matrices<double>().for_each_cell(
        queries.size(), KeepNearest<double>{tile, columns.first, columns.size(), candidates_->documents(),
                                            statuses, kept, gaps.view().data, indices.view().data});
  });
  return {gaps.to_host(), indices.to_host()};
}

double DocumentSearch::distance_of(double gap) const {
  return metric_.metric == "fisher-rao" ? 4 * std::asin(std::sqrt(gap / 2)) : gap;
}

ResultLayout DocumentSearch::layout(std::vector<ResultPart> parts, Attributes attributes) const {
  if (metric_.on_error == OnError::nan) parts.push_back({"status", Element::int32});
  ResultLayout all{{queries_->documents()}, std::move(parts), "document", {}, std::move(attributes)};
  runtime_.ranks().on_root([&] { all.ids = queries_->notes().columns[id_note]; });
  return all;
}

}  // namespace infogeo::geometry
