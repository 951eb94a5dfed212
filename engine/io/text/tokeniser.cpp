#include "engine/io/text/tokeniser.hpp"

#include <unicode/brkiter.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/utext.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <utility>

#include "engine/io/text/decoder.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

void check(UErrorCode status) {
  if (U_FAILURE(status)) throw Error(std::string("ICU failed: ") + u_errorName(status));
}

enum class Kind { separator, digit_or_mark, letter, unspaced_letter };

Kind kind_of(UChar32 character) {
  if (character < 0x80) {
    if (character >= 'a' && character <= 'z') return Kind::letter;
    return character >= '0' && character <= '9' ? Kind::digit_or_mark : Kind::separator;
  }
  const std::uint32_t category = U_GET_GC_MASK(character);
  if ((category & U_GC_L_MASK) == 0) {
    return (category & (U_GC_M_MASK | U_GC_ND_MASK)) != 0 ? Kind::digit_or_mark : Kind::separator;
  }
  const int line_break = u_getIntPropertyValue(character, UCHAR_LINE_BREAK);
  return line_break == U_LB_IDEOGRAPHIC || line_break == U_LB_COMPLEX_CONTEXT ? Kind::unspaced_letter
                                                                              : Kind::letter;
}

/// Soft hyphens and joiners may stand inside a word, unseen. A zero-width space parts words.
bool is_invisible(UChar32 character) {
  return character >= 0x80 && character != 0x200B &&
         u_hasBinaryProperty(character, UCHAR_DEFAULT_IGNORABLE_CODE_POINT);
}

}  // namespace

struct Tokeniser::Dictionaries {
  std::unique_ptr<icu::BreakIterator> words;
};

Tokeniser::Tokeniser(LetterCase letter_case) : letter_case_(letter_case) {}
Tokeniser::~Tokeniser() = default;

void Tokeniser::split(std::string_view text, const Sink& sink, const std::function<void()>& on_break) {
  const std::string normal = normalise(text, letter_case_) + ' ';
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(normal.data());
  Index start = 0;
  Index characters = 0;
  Kind strongest = Kind::separator;
  for (Index next = 0; next < std::ssize(normal);) {
    const Index here = next;
    UChar32 character = 0;
    U8_NEXT_UNSAFE(bytes, next, character);
    if (const Kind kind = kind_of(character); kind != Kind::separator) {
      strongest = std::max(strongest, kind);
      ++characters;
      continue;
    }
    const std::string_view run(normal.data() + start, here - start);
    if (strongest == Kind::letter && characters <= longest_word) {
      sink(run);
    } else if (strongest == Kind::unspaced_letter) {
      split_run(run, sink);
    } else if (characters > 0) {
      on_break();
    }
    if (std::u32string_view(U" \u200B-\u2010").find(character) == std::u32string_view::npos) on_break();
    start = next;
    characters = 0;
    strongest = Kind::separator;
  }
}

void Tokeniser::split_run(std::string_view run, const Sink& sink) {
  UErrorCode status = U_ZERO_ERROR;
  if (!dictionaries_) {
    std::unique_ptr<icu::BreakIterator> words(
        icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
    check(status);
    dictionaries_ = std::make_unique<Dictionaries>(Dictionaries{std::move(words)});
  }
  icu::BreakIterator& words = *dictionaries_->words;
  const icu::LocalUTextPointer text(utext_openUTF8(nullptr, run.data(), std::ssize(run), &status));
  words.setText(text.getAlias(), status);
  check(status);
  for (std::int32_t start = 0, end = words.next(); end != icu::BreakIterator::DONE;
       start = end, end = words.next()) {
    const std::string_view word = run.substr(start, end - start);
    if (words.getRuleStatus() >= UBRK_WORD_LETTER && count_characters(word) <= longest_word) sink(word);
  }
}

std::string normalise(std::string_view text, LetterCase letter_case) {
  std::string normal;
  if (letter_case != LetterCase::turkish && is_ascii(text)) {
    normal = text;
    for (char& letter : normal)
      letter = static_cast<char>(letter >= 'A' && letter <= 'Z' ? letter + 32 : letter);
    return normal;
  }
  const auto raw = icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())});
  icu::UnicodeString visible;
  for (std::int32_t i = 0; i < raw.length(); i = raw.moveIndex32(i, 1)) {
    if (!is_invisible(raw.char32At(i))) visible.append(raw.char32At(i));
  }
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfkc = icu::Normalizer2::getNFKCInstance(status);
  check(status);
  nfkc->normalize(visible, status)
      .toLower(letter_case == LetterCase::turkish ? icu::Locale("tr") : icu::Locale::getRoot())
      .findAndReplace(u"i\u0307", u"i")  // what a capital I with a dot becomes in other languages
      .toUTF8String(normal);
  check(status);
  return normal;
}

std::string composed(std::string_view text) {
  if (is_ascii(text) || !is_utf8(text)) return std::string(text);
  UErrorCode status = U_ZERO_ERROR;
  std::string normal;
  icu::StringByteSink sink(&normal);
  const icu::Normalizer2* nfc = icu::Normalizer2::getNFCInstance(status);
  check(status);
  nfc->normalizeUTF8(0, {text.data(), static_cast<std::int32_t>(text.size())}, sink, nullptr, status);
  check(status);
  return normal;
}

std::string without_acute_accents(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* nfd = icu::Normalizer2::getNFDInstance(status);
  check(status);
  std::string bare;
  nfd->normalize(icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())}), status)
      .findAndReplace(u"\u0301", u"")
      .toUTF8String(bare);
  check(status);
  return composed(bare);
}

std::string start_of_text(std::string_view text, Index characters) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::string start;
  bool after_space = false;
  for (Index next = 0, used = 0; next < std::ssize(text);) {
    const Index here = next;
    UChar32 character = 0;
    U8_NEXT(bytes, next, std::ssize(text), character);
    if (character < 0 || u_isUWhiteSpace(character) || u_charType(character) == U_CONTROL_CHAR) {
      after_space = !start.empty();
      continue;
    }
    used += after_space ? 2 : 1;
    if (used > characters) {
      // Some scripts have no spaces.
      const std::size_t space = start.rfind(' ');
      if (!after_space && space != std::string::npos && 4 * space >= 3 * start.size()) start.resize(space);
      return start + "\u2026";
    }
    if (std::exchange(after_space, false)) start += ' ';
    start += text.substr(here, next - here);
  }
  return start;
}

bool is_word_character(std::string_view text) {
  const auto wide = icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())});
  return wide.countChar32() == 1 && (u_hasBinaryProperty(wide.char32At(0), UCHAR_IDEOGRAPHIC) ||
                                     ublock_getCode(wide.char32At(0)) == UBLOCK_HANGUL_SYLLABLES);
}

bool starts_in_lower_case(std::string_view text) {
  return u_islower(icu::UnicodeString::fromUTF8(std::string(text.substr(0, 4))).char32At(0));
}

Index count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return !U8_IS_TRAIL(byte); });
}

std::string utf8_of(char32_t code) {
  if (code > UCHAR_MAX_VALUE || U_IS_SURROGATE(code)) return "";
  std::array<std::uint8_t, 4> bytes{};
  int length = 0;
  U8_APPEND_UNSAFE(bytes, length, code);
  return {bytes.begin(), bytes.begin() + length};
}

}  // namespace infogeo
