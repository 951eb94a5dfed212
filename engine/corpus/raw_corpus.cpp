#include "engine/corpus/raw_corpus.hpp"

#include <fmt/format.h>

#include <deque>
#include <queue>

#include "engine/corpus/corpus_writer.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo {
namespace {

/// Reads one thread's sorted terms of one segment.
class TermCursor {
 public:
  TermCursor(const Spool& spool, const std::vector<Spool::Frame>& frames) : spool_(spool), frames_(frames) {}

  bool advance() {
    if (rest_.empty()) {
      if (next_frame_ == frames_.size()) return false;
      bytes_ = spool_.read(frames_[next_frame_++]);
      rest_ = bytes_;
    }
    term.word = unpack_text(rest_);
    term.id = unpack<std::int32_t>(rest_);
    term.documents = unpack<Index>(rest_);
    term.tokens = unpack<Index>(rest_);
    return true;
  }

  Term term;

 private:
  const Spool& spool_;
  const std::vector<Spool::Frame>& frames_;
  std::size_t next_frame_ = 0;
  std::string bytes_;
  std::string_view rest_;
};

struct Renumbered {
  DocumentSet documents;
  std::vector<std::string> notes;
  Index dropped_tokens = 0;
};

/// Each key is a word above its count, so that plain integers are sorted.
void add_sorted(std::vector<std::int64_t>& keys, DocumentSet& documents) {
  std::ranges::sort(keys);
  for (std::size_t k = 0; k < keys.size();) {
    const std::int64_t word = keys[k] >> 32;
    Index count = 0;
    for (; k < keys.size() && keys[k] >> 32 == word; ++k) count += keys[k] & max_count;
    if (count > max_count)
      throw InputError(fmt::format("word id {} occurs more than {} times in one document", word, max_count));
    documents.add_entry(static_cast<std::int32_t>(word), static_cast<std::int32_t>(count));
  }
  documents.end_document();
}

Renumbered renumber(std::string_view bytes, const std::vector<std::int32_t>& ids, bool phrases) {
  Renumbered out;
  std::vector<Entry> entries;
  std::vector<std::int64_t> keys;
  while (!bytes.empty()) {
    out.notes.emplace_back(unpack_text(bytes));
    const std::string_view packed = unpack_text(bytes);
    entries.resize(packed.size() / sizeof(Entry));
    packed.copy(reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(Entry));
    keys.clear();
    for (std::size_t k = 0; k < entries.size(); ++k) {
      std::int64_t id = ids.at(entries[k].word);
      const std::int64_t count = phrases ? 1 : entries[k].count;
      if (phrases && k + 1 < entries.size() && entries[k + 1].count >= 0 && ids.at(entries[k + 1].count) >= 0)
        id = ids[entries[++k].count];
      if (id >= 0) keys.push_back(id << 32 | count);
      out.dropped_tokens += id < 0 ? count : 0;
    }
    add_sorted(keys, out.documents);
  }
  return out;
}

}  // namespace

RawCorpus::RawCorpus(const Spool& spool, bool phrases, int threads)
    : spool_(spool), phrases_(phrases), threads_(threads) {
  for (const Spool::Frame& frame : spool.frames()) {
    Segment& segment = segments_[frame.segment];
    segment.terms.resize(std::max(std::ssize(segment.terms), frame.owner + 1));
    if (frame.kind == Spool::Kind::documents) segment.documents.push_back(frame);
    if (frame.kind == Spool::Kind::terms) segment.terms[frame.owner].push_back(frame);
  }
}

void RawCorpus::for_each_term(const std::function<void(const Term&)>& take) const {
  std::deque<TermCursor> cursors;
  const auto is_later = [](const TermCursor* a, const TermCursor* b) { return a->term.word > b->term.word; };
  std::priority_queue<TermCursor*, std::vector<TermCursor*>, decltype(is_later)> heads(is_later);
  for (const auto& [number, segment] : segments_) {
    for (const std::vector<Spool::Frame>& frames : segment.terms) {
      if (cursors.emplace_back(spool_, frames).advance()) heads.push(&cursors.back());
    }
  }
  while (!heads.empty()) {
    Term sum{heads.top()->term.word};
    while (!heads.empty() && heads.top()->term.word == sum.word) {
      TermCursor* cursor = heads.top();
      heads.pop();
      sum.documents += cursor->term.documents;
      sum.tokens += cursor->term.tokens;
      if (cursor->advance()) heads.push(cursor);
    }
    take(sum);
  }
}

Index RawCorpus::replay(const TermLookup& lookup, const std::function<void(const DocumentSet&)>& take,
                        DocumentNotes* notes) const {
  Index row = 0;
  Index dropped = 0;
  for (const auto& numbered : segments_) {
    const Segment& segment = numbered.second;
    std::vector<std::vector<std::int32_t>> ids(segment.terms.size());
    parallel_for(threads_, std::ssize(ids), 1, [&](Index k, Index /*last*/, int /*thread*/) {
      for (TermCursor cursor(spool_, segment.terms[k]); cursor.advance();) {
        ids[k].resize(std::max(std::ssize(ids[k]), cursor.term.id + 1));
        ids[k][cursor.term.id] = lookup(cursor.term.word);
      }
    });
    for (std::span frames = segment.documents; !frames.empty();) {
      std::vector<Renumbered> round(std::min<Index>(std::ssize(frames), 8 * threads_));
      parallel_for(threads_, std::ssize(round), 1, [&](Index k, Index /*last*/, int /*thread*/) {
        round[k] = renumber(spool_.read(frames[k]), ids[frames[k].owner], phrases_);
      });
      frames = frames.subspan(round.size());
      for (const Renumbered& some : round) {
        take(some.documents);
        dropped += some.dropped_tokens;
        for (std::string_view packed : some.notes) {
          for (std::size_t note = 0; notes != nullptr && !packed.empty(); ++note)
            notes->set(note, row, unpack_text(packed));
          ++row;
        }
      }
    }
  }
  return dropped;
}

}  // namespace infogeo
