#include "engine/topics/detail/token_shard.hpp"

#include <array>
#include <ranges>

#include "engine/io/background.hpp"
#include "engine/io/errors.hpp"
#include "engine/runtime/progress.hpp"
#include "engine/topics/detail/corpus_survey.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo::topics {
namespace {

/// Runs of about equally many entries.
Range run_of_rank(const Corpus& corpus, const Ranks& ranks) {
  if (ranks.size() == 1) return {0, corpus.documents()};
  const Range entries = Range{0, corpus.entries_in(0, corpus.documents())}.piece(ranks.rank(), ranks.size());
  const auto document_at = [&](Index entry) {
    const auto all = std::views::iota(Index{0}, corpus.documents());
    return std::ranges::partition_point(all, [&](Index d) { return corpus.entries_in(0, d) < entry; }) -
           all.begin();
  };
  return {
      static_cast<Index>(document_at(entries.first)),
      ranks.rank() + 1 == ranks.size() ? corpus.documents() : static_cast<Index>(document_at(entries.last))};
}

[[noreturn]] void refuse_sampling(const Corpus& corpus, const std::string& reason) {
  throw input_error("{} cannot be sampled: {}\nGive {}.", corpus.name(), reason, key("method", "svi"));
}

/// Threads read, check and digest the documents, while this one gives `take` their blocks in order.
void read_blocks(const Corpus& corpus, Range documents, Runtime& runtime,
                 const std::function<void(std::shared_ptr<CorpusBlock>, const CorpusSketch::Digest&)>& take) {
  const Index blocks = ceil_div(documents.size(), corpus.documents_holding(Index{1} << 20));
  const int threads = std::min(runtime.threads(), most_survey_threads);
  Progress progress(runtime, "reading", "documents", corpus.documents());
  OrderedTasks<std::pair<std::shared_ptr<CorpusBlock>, CorpusSketch::Digest>> tasks(threads);
  for (Index taken = 0, given = 0; taken < blocks; ++taken) {
    for (; given < std::min(taken + threads + 2, blocks); ++given) {
      tasks.submit([&corpus, some = documents.piece(given, blocks)] {
        const auto block = std::make_shared<CorpusBlock>(corpus, some);
        CorpusSketch::Digest digest;
        for (Index d = some.first; d < some.last; ++d) digest.add((*block)[d], d);
        return std::pair(block, digest);
      });
    }
    const auto [block, digest] = tasks.take();
    take(block, digest);
    progress.update((taken + 1) * corpus.documents() / blocks);
  }
}

/// The tokens have their offsets.
void write_words(const CorpusBlock& block, Tokens& tokens) {
  for (Index d = block.documents.first; d < block.documents.last; ++d) {
    const Index own = d - tokens.first_document;
    const std::span words = std::span(tokens.words).subspan(tokens.offsets[own], tokens.length(own));
    const Document document = block[d];
    auto next = words.begin();
    for (Index i = 0; i < document.size(); ++i)
      next = std::fill_n(next, document.counts[i], document.words[i]);
    if (!std::ranges::is_sorted(document.words)) std::ranges::sort(words);
  }
}

}  // namespace

TokenShard::TokenShard(const Corpus& corpus, Runtime& runtime) {
  if (corpus.count_unit() != 1) refuse_sampling(corpus, "its counts are not whole");
  const Ranks& ranks = runtime.ranks();
  std::vector<std::int64_t> word_totals(corpus.terms());
  std::vector<std::shared_ptr<CorpusBlock>> blocks;
  std::map<Index, Index> lengths;
  ranks.on_each([&] {
    const Range mine = run_of_rank(corpus, ranks);
    tokens.first_document = mine.first;
    read_blocks(corpus, mine, runtime,
                [&](std::shared_ptr<CorpusBlock> block, const CorpusSketch::Digest& digest) {
                  const Index first = block->documents.first;
                  const DocumentSet& set = blocks.emplace_back(std::move(block))->set;
                  sketch.add(digest);
                  for (Index d = 0; d < set.size(); ++d) {
                    size.count(set[d]);
                    const Index length = size.tokens - tokens.offsets.back();
                    if (length > longest_sampled_document)
                      refuse_sampling(corpus, fmt::format("document {} has more than {} tokens", first + d,
                                                          longest_sampled_document));
                    ++lengths[length];
                    tokens.offsets.push_back(size.tokens);
                  }
                  for (std::size_t i = 0; i < set.words.size(); ++i)
                    word_totals[set.words[i]] += set.counts[i];
                });
  });
  ranks.sum(word_totals);
  if (std::ranges::max(word_totals) > max_count)
    refuse_sampling(corpus, fmt::format("a word occurs more than {} times", max_count));

  ranks.on_each([&] {
    tokens.words.resize(size.tokens);
    parallel_for(runtime.threads(), std::ssize(blocks), 1, [&](Index b, Index /*next*/, int /*thread*/) {
      write_words(*std::exchange(blocks[b], {}), tokens);
    });
    tokens.topics.resize(size.tokens);
  });
  const std::vector<std::int64_t> by_rank = ranks.from_each(size.tokens);
  tokens.first_token = std::reduce(by_rank.begin(), by_rank.begin() + ranks.rank());
  std::array sums = {size.documents, size.nonzeros, size.tokens, size.empty_documents};
  ranks.sum(sums);
  size = {sums[0], corpus.terms(), sums[1], sums[2], sums[3]};
  sketch.finish(ranks, 1);
  std::vector<std::array<Index, 2>> pairs;
  for (const auto& [length, documents] : lengths) pairs.push_back({length, documents});
  for (const auto& [length, documents] : ranks.join(pairs)) documents_of_length[length] += documents;
}

Tokens TokenShard::sample(Index most_tokens, bool held_out, TopicSampler& sampler, const Ranks& ranks) {
  const float first_lot = held_out ? 0 : tokens.held_out_share;
  const float last_lot = first_lot + static_cast<float>(most_tokens) / static_cast<float>(size.tokens + 1);
  std::vector<Index> documents;
  std::vector<Index> lengths;
  std::vector<std::int32_t> words;
  for (Index d = 0; d < tokens.documents(); ++d) {
    if (tokens.lot(d) >= last_lot || tokens.is_held_out(d) != held_out) continue;
    documents.push_back(d);
    lengths.push_back(tokens.length(d));
    words.insert(words.end(), tokens.words.begin() + tokens.offsets[d],
                 tokens.words.begin() + tokens.offsets[d + 1]);
  }
  Tokens all{.words = ranks.gather(words), .topics = ranks.gather(sampler.topics_of(tokens, documents))};
  for (const Index length : ranks.gather(lengths)) all.offsets.push_back(all.offsets.back() + length);
  return all;
}

}  // namespace infogeo::topics
