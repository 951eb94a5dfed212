#include "engine/corpus/raw_corpus.hpp"

#include <deque>
#include <queue>

#include "engine/corpus/document_builder.hpp"
#include "engine/corpus/text/word_table.hpp"
#include "engine/io/background.hpp"
#include "engine/io/errors.hpp"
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

/// Turns a document's words into the terms of a vocabulary that has phrases.
class PhraseJoiner {
 public:
  PhraseJoiner(const TermLookup& lookup, const std::vector<std::string>& phrases);

  /// The word's id from `lookup`, or a code below -1 if the word is part of a phrase.
  std::int32_t code_of(std::string_view word) const;
  /// Turns a sequence of codes into ids, or -1, each with a count of 1.
  void join(std::span<const Entry> codes, std::vector<Entry>& terms) const;

 private:
  const TermLookup& lookup_;
  WordTable parts_;
  std::vector<std::int32_t> id_of_part_;
  WordTable pairs_;  // of two codes
  std::vector<std::int32_t> id_of_pair_;
};

PhraseJoiner::PhraseJoiner(const TermLookup& lookup, const std::vector<std::string>& phrases)
    : lookup_(lookup) {
  const auto add_part = [&](std::string_view word) {
    if (parts_.intern(word) == std::ssize(id_of_part_)) id_of_part_.push_back(lookup(word));
    return code_of(word);
  };
  for (const std::string_view phrase : phrases) {
    const std::size_t joint = phrase.find('_');
    const WordPair pair{add_part(phrase.substr(0, joint)), add_part(phrase.substr(joint + 1))};
    if (pairs_.intern(pair.key()) == std::ssize(id_of_pair_)) id_of_pair_.push_back(lookup(phrase));
  }
}

std::int32_t PhraseJoiner::code_of(std::string_view word) const {
  const std::int32_t part = parts_.find(word);
  return part < 0 ? lookup_(word) : -2 - part;
}

void PhraseJoiner::join(std::span<const Entry> codes, std::vector<Entry>& terms) const {
  terms.resize(codes.size());
  std::size_t used = 0;
  for (std::size_t k = 0; k < codes.size(); ++k) {
    const std::int32_t code = codes[k].word;
    std::int32_t id = code < -1 ? id_of_part_[-2 - code] : code;
    if (code < -1 && k + 1 < codes.size() && codes[k + 1].count > 0 && codes[k + 1].word < -1) {
      if (const std::int32_t pair = pairs_.find(WordPair{code, codes[k + 1].word}.key()); pair >= 0) {
        id = id_of_pair_[pair];
        ++k;
      }
    }
    terms[used++] = {id, 1};
  }
  terms.resize(used);
}

std::string_view without_form(std::string_view term) { return term.substr(0, term.find(form_mark)); }

struct Renumbered {
  DocumentSet documents;
  std::vector<std::string> notes;
  Index dropped_tokens = 0;
};

/// A radix sort, which is several times faster than comparing for a document's few hundred words.
void sort_by_word(std::vector<Entry>& entries, std::vector<Entry>& spare) {
  if (entries.size() < 32) {
    std::ranges::sort(entries, {}, &Entry::word);
    return;
  }
  spare.resize(entries.size());
  const std::int32_t largest = std::ranges::max(entries, {}, &Entry::word).word;
  for (int shift = 0; shift < 32 && largest >> shift > 0; shift += 8) {
    std::array<std::uint32_t, 256> places{};
    for (const Entry& entry : entries) ++places[entry.word >> shift & 255];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const Entry& entry : entries) spare[places[entry.word >> shift & 255]++] = entry;
    entries.swap(spare);
  }
}

void add_sorted(const std::vector<Entry>& entries, DocumentSet& documents) {
  for (std::size_t k = 0; k < entries.size();) {
    const std::int32_t word = entries[k].word;
    Index count = 0;
    for (; k < entries.size() && entries[k].word == word; ++k) count += entries[k].count;
    if (count > max_count)
      throw input_error("word id {} occurs more than {} times in one document", word, max_count);
    documents.add_entry(word, static_cast<std::int32_t>(count));
  }
  documents.end_document();
}

/// Without a `joiner`, the documents hold counts.
Renumbered renumber(RawDocuments raw, const PhraseJoiner* joiner) {
  Renumbered out;
  out.documents.words.reserve(raw.entries.size());
  out.documents.counts.reserve(raw.entries.size());
  std::vector<Entry> entries;
  std::vector<Entry> spare;
  for (Index d = 0; d < raw.size(); ++d) {
    joiner != nullptr ? joiner->join(raw[d], entries) : entries.assign(raw[d].begin(), raw[d].end());
    std::size_t kept = 0;
    for (const Entry entry : entries) {  // without a branch, which would be a guess at every word
      entries[kept] = entry;
      kept += entry.word >= 0 ? 1 : 0;
      out.dropped_tokens += entry.word >= 0 ? 0 : entry.count;
    }
    entries.resize(kept);
    sort_by_word(entries, spare);
    add_sorted(entries, out.documents);
  }
  out.notes = std::move(raw.notes);
  return out;
}

}  // namespace

RawCorpus::RawCorpus(const Spool& spool, bool phrases, int threads, std::function<void()> now_and_then)
    : spool_(spool), phrases_(phrases), threads_(threads), now_and_then_(std::move(now_and_then)) {
  for (const Spool::Frame& frame : spool.frames()) {
    Segment& segment = segments_[frame.segment];
    segment.terms.resize(std::max(std::ssize(segment.terms), frame.owner + 1));
    if (frame.kind == Spool::Kind::documents || frame.kind == Spool::Kind::sequences)
      segment.documents.push_back(frame);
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
  std::optional<Term> waiting;  // for its forms
  Index commonest_form = 0;
  for (Index merged = 0; !heads.empty(); ++merged) {
    if (merged % 65536 == 0) now_and_then_();
    Term sum{heads.top()->term.word};
    while (!heads.empty() && heads.top()->term.word == sum.word) {
      TermCursor* cursor = heads.top();
      heads.pop();
      sum.documents += cursor->term.documents;
      sum.tokens += cursor->term.tokens;
      if (cursor->advance()) heads.push(cursor);
    }
    if (const std::size_t mark = sum.word.find(form_mark); waiting && mark != std::string::npos) {
      waiting->forms.push_back(sum.word.substr(mark + 1));
      if (sum.tokens > commonest_form) std::swap(waiting->forms.front(), waiting->forms.back());
      commonest_form = std::max(commonest_form, sum.tokens);
    } else if (!phrases_ ||
               sum.word.find('_') == std::string::npos) {  // a spool of version 1 lists pairs too
      if (waiting) take(*waiting);
      waiting = std::move(sum);
      commonest_form = 0;
    }
  }
  if (waiting) take(*waiting);
}

RawDocuments RawCorpus::read(const Spool::Frame& frame, const std::vector<std::int32_t>& ids) const {
  const std::string bytes = spool_.read(frame);
  RawDocuments documents;
  documents.entries.reserve(bytes.size() / sizeof(std::int32_t));
  for (std::string_view rest = bytes; !rest.empty();) {
    documents.notes.emplace_back(unpack_text(rest));
    for (std::string_view packed = unpack_text(rest); !packed.empty();) {
      if (frame.kind == Spool::Kind::sequences) {
        const auto word = unpack<std::int32_t>(packed);
        documents.entries.push_back({ids.at(std::max(word, ~word)), word < 0 ? 1 : 0});
        continue;
      }
      auto entry = unpack<Entry>(packed);
      if (phrases_) entry.count = entry.count >= 0 ? 1 : 0;  // version 1 has the pair there, or -1
      documents.entries.push_back({ids.at(entry.word), entry.count});
    }
    documents.offsets.push_back(std::ssize(documents.entries));
  }
  return documents;
}

template <class Prepare, class Take>
void RawCorpus::pass(const TermLookup& lookup, const Prepare& prepare, const Take& take) const {
  for (const auto& numbered : segments_) {
    const Segment& segment = numbered.second;
    std::vector<std::vector<std::int32_t>> ids(segment.terms.size());
    parallel_for(threads_, std::ssize(ids), 1, [&](Index k, Index /*last*/, int /*thread*/) {
      for (TermCursor cursor(spool_, segment.terms[k]); cursor.advance();) {
        ids[k].resize(std::max(std::ssize(ids[k]), cursor.term.id + 1));
        ids[k][cursor.term.id] = lookup(cursor.term.word);
      }
    });
    OrderedTasks<decltype(prepare(RawDocuments()))> prepared(threads_);
    for (const Spool::Frame& frame : segment.documents) {
      prepared.submit([&] { return prepare(read(frame, ids[frame.owner])); });
      if (prepared.is_full()) take(prepared.take());
      now_and_then_();
    }
    while (prepared.size() > 0) take(prepared.take());
  }
}

void RawCorpus::for_each_document(const TermLookup& lookup,
                                  const std::function<void(const RawDocuments&)>& take, bool by_form) const {
  pass([&](std::string_view term) { return lookup(by_form ? term : without_form(term)); },
       [](RawDocuments documents) { return documents; }, take);
}

Index RawCorpus::replay(const TermLookup& lookup, const std::vector<std::string>& phrases,
                        const std::function<void(const DocumentSet&)>& take, DocumentNotes* notes) const {
  const auto joiner = phrases_ ? std::make_unique<const PhraseJoiner>(lookup, phrases) : nullptr;
  Index row = 0;
  Index dropped = 0;
  pass(
      [&](std::string_view word) {
        return joiner ? joiner->code_of(without_form(word)) : lookup(without_form(word));
      },
      [&](RawDocuments documents) { return renumber(std::move(documents), joiner.get()); },
      [&](const Renumbered& some) {
        take(some.documents);
        dropped += some.dropped_tokens;
        for (std::string_view packed : some.notes) {
          for (std::size_t note = 0; notes != nullptr && !packed.empty(); ++note)
            notes->set(note, row, unpack_text(packed));
          ++row;
        }
      });
  return dropped;
}

}  // namespace infogeo
