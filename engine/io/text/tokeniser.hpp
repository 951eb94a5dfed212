#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "kernels/core/view.hpp"

namespace infogeo {

/// In Turkish and Azerbaijani, a capital I is that of the i without a dot. Greek capitals have no accents,
/// which `open_stemmer` makes up for.
enum class LetterCase { usual, turkish, greek };
constexpr auto names_of(LetterCase /*unused*/) { return std::array{"usual", "turkish", "greek"}; }

/// Splits UTF-8 text into words: runs of letters, marks and digits that hold a letter, in NFKC and lower
/// case. Chinese, Japanese, Thai and the other scripts without spaces are split by ICU's dictionaries.
class Tokeniser {
 public:
  /// Longer runs are encoded data, not words.
  static constexpr Index longest_word = 64;

  using Sink = std::function<void(std::string_view word)>;

  explicit Tokeniser(LetterCase letter_case = LetterCase::usual);
  Tokeniser(const Tokeniser&) = delete;
  Tokeniser& operator=(const Tokeniser&) = delete;
  ~Tokeniser();

  /// `on_break` is told of what stands between words, but for spaces and hyphens.
  void split(std::string_view text, const Sink& sink, const std::function<void()>& on_break = [] {});

 private:
  struct Dictionaries;
  void split_run(std::string_view run, const Sink& sink);

  LetterCase letter_case_;
  std::unique_ptr<Dictionaries> dictionaries_;
};

/// The form in which the tokeniser gives words.
std::string normalise(std::string_view text, LetterCase letter_case = LetterCase::usual);
/// In Unicode's NFC, so that an accent typed apart equals one typed with its letter.
std::string composed(std::string_view text);
std::string without_acute_accents(std::string_view text);
/// At most so many characters, with each run of white space as one space. A longer text is cut after a word,
/// and ends in an ellipsis.
std::string start_of_text(std::string_view text, Index characters);

/// Whether it is one Chinese character or Korean syllable, many of which are whole words.
bool is_word_character(std::string_view text);
bool starts_in_lower_case(std::string_view text);

Index count_characters(std::string_view utf8);
/// A code point in UTF-8. Empty for a surrogate, and beyond Unicode's range.
std::string utf8_of(char32_t code);

}  // namespace infogeo
