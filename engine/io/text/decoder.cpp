#include "engine/io/text/decoder.hpp"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>

#include "engine/io/errors.hpp"

namespace infogeo {

Decoder::Decoder(const std::string& encoding, bool escapes) : converter_(nullptr, ucnv_close) {
  UErrorCode status = U_ZERO_ERROR;
  converter_.reset(ucnv_open(encoding.c_str(), &status));
  ucnv_setToUCallBack(converter_.get(), escapes ? UCNV_TO_U_CALLBACK_ESCAPE : UCNV_TO_U_CALLBACK_STOP,
                      nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status)) {
    throw input_error("unknown encoding '{}'\nUsual ones are utf-8, utf-16le and windows-1252.", encoding);
  }
}

void Decoder::decode(std::string_view bytes, bool last, std::string& text) {
  const char* next = bytes.empty() ? "" : bytes.data();
  const char* end = next + bytes.size();
  icu::UnicodeString units;
  UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
  while (status == U_BUFFER_OVERFLOW_ERROR) {
    std::array<char16_t, 4096> block;
    char16_t* written = block.data();
    status = U_ZERO_ERROR;
    ucnv_toUnicode(converter_.get(), &written, block.data() + block.size(), &next, end, nullptr, last ? 1 : 0,
                   &status);
    units.append(block.data(), static_cast<std::int32_t>(written - block.data()));
  }
  units.toUTF8String(text);
  if (U_FAILURE(status)) text += '\xFF';
}

bool Decoder::is_single_byte() const { return ucnv_getMaxCharSize(converter_.get()) == 1; }

std::string encoding_from_mark(std::string_view bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const auto length = static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), 4));
  const char* name =
      length == 0 ? nullptr : ucnv_detectUnicodeSignature(bytes.data(), length, nullptr, &status);
  // ICU also knows marks, such as UTF-7's "+/v8", that plain text may happen to start with.
  return name != nullptr && !is_ascii(bytes.substr(0, 4)) ? name : "";
}

std::string file_name_text(std::string_view name) {
  std::string text;
  Decoder("utf-8", true).decode(name, true, text);
  return text;
}

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
#pragma omp simd reduction(| : bits)
  for (const char byte : text) bits |= static_cast<unsigned char>(byte);
  return bits < 0x80;
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  for (std::ptrdiff_t i = 0; i < std::ssize(text);) {
    UChar32 character = 0;
    U8_NEXT(bytes, i, std::ssize(text), character);
    if (character < 0) return false;
  }
  return true;
}

}  // namespace infogeo
