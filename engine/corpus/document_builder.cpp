#include "engine/corpus/document_builder.hpp"

#include <bit>

#include "engine/corpus/spool.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"

namespace infogeo {
namespace {

// HDF5 gives every string of a list the room of the longest.
constexpr std::size_t longest_string = 1024;
constexpr Index snippet_characters = 240;

}  // namespace

DocumentBuilder::DocumentBuilder(const WordRules& rules)
    : rules_(rules), tokeniser_(rules.letter_case), stemmer_(open_stemmer(rules.stem, rules.letter_case)) {
  for (unsigned byte = 0; byte < 256; ++byte) {
    const bool is_letter = (byte | 32U) - 'a' < 26;
    const bool in_word = is_letter || (rules.tokens == TokenRule::words && (byte - '0' < 10 || byte >= 0x80));
    in_run_[byte] = static_cast<std::uint8_t>(rules.tokens == TokenRule::spaces ? byte > ' ' : in_word);
  }
}

std::int32_t DocumentBuilder::term_of(std::string_view word) {
  const std::int32_t term = terms_.intern(word);
  if (term < std::ssize(tallies_)) return term;
  if (word.size() > longest_string)
    throw input_error("the word '{}' has more than {} bytes", excerpt(word), longest_string);
  if (word.find(form_mark) != std::string_view::npos) throw InputError("a word holds a NUL byte");
  tallies_.emplace_back();
  return term;
}

std::int32_t DocumentBuilder::stemmed_term_of(std::string_view word) {
  const bool stops = rules_.stop_words.contains(std::string(word));
  std::string name(stops ? word : stemmer_(word));
  if (!rules_.keeps_forms) return term_of(name);
  if (stops) name += stop_word_mark;
  const std::int32_t stem = term_of(name);
  const std::int32_t form = terms_.intern(name.append(1, form_mark).append(word));
  if (form == std::ssize(tallies_)) tallies_.push_back({.stem = stem});
  return form;
}

std::vector<std::int32_t> DocumentBuilder::terms_of(std::string_view run) {
  std::vector<std::int32_t> terms;
  const auto take = [&](std::string_view word) {
    terms.push_back(stemmer_ ? stemmed_term_of(word) : term_of(word));
  };
  const auto part = [&] {
    if (rules_.phrases) terms.push_back(-1);
  };
  rules_.tokens == TokenRule::spaces ? take(run) : tokeniser_.split(run, take, part);
  return terms;
}

inline void DocumentBuilder::count(std::int32_t term, Index count) {
  std::int32_t& so_far = tallies_[term].in_document;
  if (count > max_count - so_far)
    throw input_error("the counts of word {} add up to more than {}", excerpt(terms_[term]), max_count);
  if (so_far == 0 && count > 0) entries_.push_back({term, 0});
  so_far += static_cast<std::int32_t>(count);
}

inline void DocumentBuilder::add_word(std::int32_t term) {
  if (rules_.keeps_forms) ++tallies_[term].tokens;
  count(rules_.keeps_forms ? tallies_[term].stem : term, 1);
  if (rules_.phrases) sequence_.push_back(std::exchange(can_join_, true) ? ~term : term);
}

[[gnu::noinline]] void DocumentBuilder::add_to_snippet(std::string_view text) {
  if (notes_.size() <= snippet_note) notes_.resize(snippet_note + 1);
  notes_[snippet_note].append(start_of_text(text, 2 * snippet_characters)) += ' ';
}

inline std::int32_t DocumentBuilder::spelling_of(const Run& run) {
  if (run.text.size() > 64) return -1;
  const std::int32_t spelling = spellings_.intern(run.text, run.hash);
  if (spelling == std::ssize(term_of_spelling_)) {
    std::vector<std::int32_t> terms = terms_of(run.text);
    const bool is_one = terms.size() == 1 && terms[0] >= 0;
    term_of_spelling_.push_back(is_one ? terms[0] : -1 - static_cast<std::int32_t>(term_lists_.size()));
    if (!is_one) term_lists_.push_back(std::move(terms));
  }
  __builtin_prefetch(&term_of_spelling_[spelling]);
  return spelling;
}

// Each look-up is made for all the runs before the next, so that their cache misses overlap.
[[gnu::noinline]] void DocumentBuilder::add_runs(const char*& end_before) {
  for (Run& run : runs_) run.spelling = spelling_of(run);
  for (const Run& run : runs_) {
    if (run.spelling >= 0 && term_of_spelling_[run.spelling] >= 0)
      __builtin_prefetch(&tallies_[term_of_spelling_[run.spelling]]);
  }
  for (const Run& run : runs_) {
    const std::string_view gap(end_before, run.text.data());
    end_before = run.text.data() + run.text.size();
    if (rules_.phrases && gap != "-" && gap.find_first_not_of(" \r\n") != std::string_view::npos)
      can_join_ = false;
    const std::int32_t known = run.spelling >= 0 ? term_of_spelling_[run.spelling] : -1;
    if (known >= 0) {
      add_word(known);
      continue;
    }
    const std::vector<std::int32_t> terms = run.spelling >= 0 ? term_lists_[-1 - known] : terms_of(run.text);
    if (terms.empty()) can_join_ = false;
    for (const std::int32_t term : terms) {
      if (term >= 0) add_word(term);
      can_join_ = can_join_ && term >= 0;
    }
  }
  runs_.clear();
}

// A mask of 64 bytes gives the ends of the runs, so that no branch depends on a single byte.
// Without `flatten`, GCC leaves calls in this loop when the folder is compiled as one unit.
[[gnu::flatten]] void DocumentBuilder::add_text(std::string_view text) {
  if (rules_.snippets) add_to_snippet(text);
  std::size_t edge = 0;
  bool inside = false;
  const char* end_before = text.data();
  can_join_ = false;
  for (std::size_t base = 0; base < text.size(); base += 64) {
    std::uint64_t mask = 0;
    for (std::size_t i = std::min<std::size_t>(64, text.size() - base); i-- > 0;)
      mask = 2 * mask + in_run_[static_cast<unsigned char>(text[base + i])];
    for (std::uint64_t edges = mask ^ (2 * mask + (inside ? 1 : 0)); edges != 0; edges &= edges - 1) {
      const std::size_t next = base + std::countr_zero(edges);
      const std::string_view between(text.data() + edge, next - edge);
      if (inside) runs_.push_back({between, spellings_.expect(between)});
      edge = next;
      inside = !inside;
    }
    if (runs_.size() >= 64) add_runs(end_before);
  }
  if (inside) runs_.push_back({text.substr(edge), spellings_.expect(text.substr(edge))});
  add_runs(end_before);
}

void DocumentBuilder::add_token(std::string_view word, Index count) { this->count(term_of(word), count); }

void DocumentBuilder::add_id(std::int32_t id, Index count) {
  if (id >= std::ssize(term_of_id_)) term_of_id_.resize(id + 1, -1);
  if (term_of_id_[id] < 0) term_of_id_[id] = term_of(std::to_string(id));
  this->count(term_of_id_[id], count);
}

void DocumentBuilder::note(std::size_t which, std::string_view text) {
  if (text.empty()) return;
  if (which == snippet_note) {
    if (notes_.size() > which) notes_[which].clear();
    return add_to_snippet(text);
  }
  std::size_t end = std::min(text.size(), longest_string);
  if (end < text.size() && which >= first_kept_note)
    throw input_error("the value '{}' has more than {} bytes\n{} is for groups, numbers and dates.",
                      excerpt(text), longest_string, key("keep-column"));
  if (end < text.size() && which != title_note)
    throw input_error("the {0} '{1}' has more than {2} bytes\nGive another {3}, or none.", note_names[which],
                      excerpt(text), longest_string, key(fmt::format("{}-column", note_names[which])));
  while (end > 0 && end < text.size() && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  if (notes_.size() <= which) notes_.resize(which + 1);
  notes_[which] = which >= label_note ? composed(text) : text.substr(0, end);
}

void DocumentBuilder::end_document(std::string& bytes) {
  for (Entry& entry : entries_) {
    Tally& tally = tallies_[entry.word];
    entry.count = std::exchange(tally.in_document, 0);
    ++tally.documents;
    tally.tokens += entry.count;
  }
  std::string notes;
  if (notes_.size() > snippet_note)
    notes_[snippet_note] = start_of_text(notes_[snippet_note], snippet_characters);
  for (const std::string& note : notes_) pack_text(notes, note);
  forget_notes();
  pack_text(bytes, notes);
  pack_text(bytes, rules_.phrases ? bytes_of(sequence_) : bytes_of(entries_));
  entries_.clear();
  sequence_.clear();
}

void DocumentBuilder::pack_terms(const std::function<void(std::string_view)>& take) const {
  std::vector<std::int32_t> order(terms_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int32_t term) { return terms_[term]; });
  std::string bytes;
  for (const std::int32_t term : order) {
    pack_text(bytes, terms_[term]);
    pack(bytes, term);
    pack(bytes, tallies_[term].documents);
    pack(bytes, tallies_[term].tokens);
    if (bytes.size() >= 1U << 15U || term == order.back()) take(std::exchange(bytes, {}));
  }
}

}  // namespace infogeo
