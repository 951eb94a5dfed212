#pragma once

#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/corpus/corpus_writer.hpp"
#include "engine/corpus/document_notes.hpp"
#include "engine/corpus/text/word_table.hpp"
#include "engine/io/choices.hpp"
#include "engine/io/text/stemmer.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {

/// What a word is: one of any script, a run of the letters a to z, or whatever stands between spaces.
enum class TokenRule { words, a_to_z, spaces };
constexpr auto names_of(TokenRule /*unused*/) { return std::array{"words", "a-z", "spaces"}; }

/// How text becomes terms.
struct WordRules {
  TokenRule tokens = TokenRule::words;
  std::string stem = "none";  // one of stemmer_languages(), which depend on the installed Snowball
  LetterCase letter_case = LetterCase::usual;
  /// Documents keep their words in order, and which of them may be joined to the one before.
  bool phrases = false;
  /// These are not stemmed.
  std::unordered_set<std::string> stop_words;
  /// The words behind each stem are counted too, and a stop word's term ends in `stop_word_mark`.
  bool keeps_forms = false;
  /// Documents keep the start of their text.
  bool snippets = false;

  bool stems() const { return stem != "none" || letter_case == LetterCase::greek; }
  /// Whether terms are stems or phrases, which depend on the stop words.
  bool shapes_terms() const { return phrases || stems(); }
};

/// Tells a stop word from a stem that is spelled the same.
constexpr char stop_word_mark = ' ';
/// A form is spooled as a term: its stem, this, and the word. So it sorts right after its stem.
constexpr char form_mark = '\0';

/// One thread's share of an import: it numbers terms for itself, and packs documents for the spool.
/// It throws InputErrors that do not say where.
class DocumentBuilder {
 public:
  explicit DocumentBuilder(const WordRules& rules);

  void add_text(std::string_view text);
  void add_token(std::string_view word, Index count);
  /// The term is named by its number.
  void add_id(std::int32_t id, Index count);
  /// A snippet replaces the one that the text has given.
  void note(std::size_t which, std::string_view text);

  /// Appends the document: its notes as one text, empty if it has none, and its Entries or its sequence as
  /// another.
  void end_document(std::string& bytes);
  bool keeps_snippets() const { return rules_.snippets; }
  void forget_notes() { notes_.clear(); }

  /// Terms and spellings held.
  Index size() const { return terms_.size() + spellings_.size(); }
  /// Hands over the terms in the order of their bytes, some at a time: each a text, its id, its documents and
  /// its tokens.
  void pack_terms(const std::function<void(std::string_view)>& take) const;

 private:
  struct Tally {
    Index documents = 0;
    Index tokens = 0;
    std::int32_t in_document = 0;
    std::int32_t stem = 0;  // of a form
  };

  struct Run {
    std::string_view text;
    std::uint64_t hash = 0;
    std::int32_t spelling = -1;  // none for a long one, such as a Chinese sentence, which will not come again
  };

  std::int32_t term_of(std::string_view word);
  std::int32_t stemmed_term_of(std::string_view word);
  std::int32_t spelling_of(const Run& run);
  /// With phrases, -1 stands for what keeps two words apart.
  std::vector<std::int32_t> terms_of(std::string_view run);
  void add_runs(const char*& end_before);
  void add_to_snippet(std::string_view text);
  void add_word(std::int32_t term);
  void count(std::int32_t term, Index count);

  const WordRules& rules_;
  std::array<std::uint8_t, 256> in_run_{};
  Tokeniser tokeniser_;
  Stemmer stemmer_;

  WordTable terms_;
  std::vector<Tally> tallies_;
  std::vector<std::int32_t> term_of_id_;
  // Each spelling of a run is normalised, split and stemmed once.
  WordTable spellings_;
  std::vector<std::int32_t>
      term_of_spelling_;  // or -1 minus a place in `term_lists_`, if it has not one term
  std::vector<std::vector<std::int32_t>> term_lists_;
  std::vector<Run> runs_;

  std::vector<std::string> notes_;  // up to the last that is not empty
  std::vector<Entry> entries_;
  std::vector<std::int32_t> sequence_;  // with phrases: each word, inverted if it may join the one before
  bool can_join_ = false;
};

}  // namespace infogeo
