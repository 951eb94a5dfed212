// Pairs of words that belong together. A text has many more distinct pairs than words, so pairs are found in
// a pass of their own, as numbers, once the rare words are known.

#include <fmt/format.h>

#include <cmath>

#include "engine/corpus/document_builder.hpp"
#include "engine/corpus/text/word_table.hpp"
#include "engine/corpus/vocabulary_choice.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo {
namespace {

constexpr Index least_phrase_tokens = 5;  // rarer pairs meet by chance

struct PairCount {
  WordPair pair;
  Index tokens = 0;
  Index documents = 0;
  Index last_document = -1;
};

/// Counts pairs in bounded memory. They go to buckets on the disk by their hash, and each bucket is then
/// small enough to be counted in the cache.
class PairCounter {
 public:
  PairCounter(const std::filesystem::path& scratch, Index most_pairs)
      : spool_(scratch, Spool::Use::nameless), buckets_(std::clamp<Index>(most_pairs >> 18, 1, 4096)) {}

  void add(WordPair pair) {
    const std::uint64_t hash = std::bit_cast<std::uint64_t>(pair) * 0xd6e8feb86659fd93U >> 32U;
    Bucket& bucket = buckets_[hash * buckets_.size() >> 32U];
    if (std::exchange(bucket.last_document, document_) != document_) pair.first = ~pair.first;
    bucket.pairs.push_back(pair);
    if (bucket.pairs.size() < 2048) return;
    spool_.append({Spool::Kind::pairs, 0, 0}, bytes_of(bucket.pairs));
    bucket.frames.push_back(std::ssize(spool_.frames()) - 1);
    bucket.pairs.clear();
  }
  void end_document() { ++document_; }

  Index buckets() const { return std::ssize(buckets_); }

  /// Threads may call it at once.
  std::vector<PairCount> count(Index bucket) const {
    WordTable places;
    std::vector<PairCount> counts;
    Index document = 0;
    const auto count_all = [&](std::string_view bytes) {
      while (!bytes.empty()) {
        auto pair = unpack<WordPair>(bytes);
        document += pair.first < 0 ? 1 : 0;
        pair.first = std::max(pair.first, ~pair.first);
        const std::int32_t place = places.intern(pair.key());
        PairCount& count = place < std::ssize(counts) ? counts[place] : counts.emplace_back(PairCount{pair});
        ++count.tokens;
        count.documents += std::exchange(count.last_document, document) != document ? 1 : 0;
      }
    };
    for (const Index frame : buckets_[bucket].frames) count_all(spool_.read(spool_.frames()[frame]));
    count_all(bytes_of(buckets_[bucket].pairs));
    return counts;
  }

 private:
  struct Bucket {
    std::vector<WordPair> pairs;  // the first of each document has the bits of its first word inverted
    std::vector<Index> frames;
    Index last_document = -1;
  };

  Spool spool_;
  std::vector<Bucket> buckets_;
  Index document_ = 0;
};

std::vector<std::string> find_phrases(const RawCorpus& corpus, const std::vector<Term>& terms,
                                      const TermLookup& lookup, Index tokens,
                                      const std::function<bool(const PairCount&)>& is_phrase,
                                      const std::filesystem::path& scratch) {
  PairCounter counter(scratch, tokens);
  corpus.for_each_document(lookup, [&](const RawDocuments& documents) {
    for (Index d = 0; d < documents.size(); ++d) {
      std::int32_t before = -1;
      for (const Entry& entry : documents[d]) {
        if (entry.count > 0 && before >= 0 && entry.word >= 0) counter.add({before, entry.word});
        before = entry.word;
      }
      counter.end_document();
    }
  });
  std::vector<std::string> phrases;
  for (Index first = 0; first < counter.buckets(); corpus.allow_stop()) {
    std::vector<std::vector<std::string>> found(
        std::min<Index>(8 * corpus.threads(), counter.buckets() - first));
    parallel_for(corpus.threads(), std::ssize(found), 1, [&](Index k, Index /*last*/, int /*thread*/) {
      for (const PairCount& count : counter.count(first + k)) {
        if (is_phrase(count))
          found[k].push_back(terms[count.pair.first].word + '_' + terms[count.pair.second].word);
      }
    });
    for (const std::vector<std::string>& some : found)
      phrases.insert(phrases.end(), some.begin(), some.end());
    first += std::ssize(found);
  }
  return phrases;
}

}  // namespace

std::vector<Term> terms_with_phrases(const RawCorpus& corpus, double threshold, Index min_documents,
                                     double max_documents, const std::filesystem::path& scratch,
                                     const std::unordered_set<std::string>& stop_words,
                                     const std::vector<std::string>& known) {
  WordTable words;
  std::vector<Term> terms;
  Index tokens = 0;
  corpus.for_each_term([&](const Term& term) {
    tokens += term.tokens;
    if (term.documents < min_documents || stop_words.contains(term.word)) return;
    words.intern(term.word);
    terms.push_back(term);
  });
  const TermLookup lookup = [&](std::string_view word) { return words.find(word); };

  const auto log_share = [&](Index count) {
    return std::log(static_cast<double>(count) / static_cast<double>(tokens));
  };
  const auto is_phrase = [&](const PairCount& count) {
    if (count.tokens < least_phrase_tokens || count.documents < min_documents) return false;
    if (static_cast<double>(count.documents) > max_documents) return false;
    const double joint = log_share(count.tokens);
    return joint - log_share(terms[count.pair.first].tokens) - log_share(terms[count.pair.second].tokens) >=
           -threshold * joint;
  };
  std::vector<std::string> phrases = find_phrases(corpus, terms, lookup, tokens, is_phrase, scratch);
  phrases.insert(phrases.end(), known.begin(), known.end());
  for (const std::string& phrase : phrases) {
    if (words.intern(phrase) == std::ssize(terms)) terms.push_back({phrase});
  }

  for (Term& term : terms) term.documents = term.tokens = 0;
  const auto recount = [&](const DocumentSet& documents) {
    for (std::size_t k = 0; k < documents.words.size(); ++k) {
      ++terms[documents.words[k]].documents;
      terms[documents.words[k]].tokens += documents.counts[k];
    }
  };
  corpus.replay(lookup, phrases, recount, nullptr);
  return terms;
}

void find_forms_of_phrases(const RawCorpus& corpus, std::vector<Term>& terms) {
  WordTable stems;
  std::map<std::pair<std::int32_t, std::int32_t>, Term*> phrases;  // by their stems
  for (Term& term : terms) {
    const std::string_view word = term.word;
    if (const std::size_t joint = word.find('_'); joint != std::string_view::npos)
      phrases[{stems.intern(word.substr(0, joint)), stems.intern(word.substr(joint + 1))}] = &term;
  }
  if (phrases.empty()) return;
  WordTable spooled;
  std::vector<std::pair<std::int32_t, std::string>> forms;  // each one's stem and word
  corpus.for_each_term([&](const Term& term) {
    const std::int32_t stem = stems.find(term.word);
    if (stem < 0) return;
    for (const std::string& form : term.forms) {
      spooled.intern(fmt::format("{}{}{}", term.word, form_mark, form));
      forms.emplace_back(stem, form);
    }
  });

  std::map<std::pair<std::int32_t, std::int32_t>, Index> counts;  // by forms
  const auto count = [&](const RawDocuments& documents) {
    std::int32_t before = -1;
    for (const Entry& entry : documents.entries) {
      if (entry.count > 0 && before >= 0 && entry.word >= 0 &&
          phrases.contains({forms[before].first, forms[entry.word].first}))
        ++counts[{before, entry.word}];
      before = entry.word;
    }
  };
  corpus.for_each_document([&](std::string_view term) { return spooled.find(term); }, count, true);

  std::map<const Term*, Index> most;
  for (const auto& [pair, tokens] : counts) {
    Term* phrase = phrases.at({forms[pair.first].first, forms[pair.second].first});
    if (tokens <= most[phrase]) continue;
    most[phrase] = tokens;
    phrase->forms = {fmt::format("{}_{}", forms[pair.first].second, forms[pair.second].second)};
  }
}

}  // namespace infogeo
