#pragma once

#include <memory>
#include <string>
#include <string_view>

struct UConverter;

namespace infogeo {

/// Converts a stream of bytes in a named encoding to UTF-8.
class Decoder {
 public:
  /// Throws an InputError for an unknown name. With `escapes`, a byte that is not valid is spelt as in %XE9.
  explicit Decoder(const std::string& encoding, bool escapes = false);

  /// Appends the text of the next bytes. At bytes that are not valid it appends 0xFF, which UTF-8 never
  /// holds, so that whoever checks the text can say where.
  void decode(std::string_view bytes, bool last, std::string& text);
  bool is_single_byte() const;

 private:
  std::unique_ptr<UConverter, void (*)(UConverter*)> converter_;
};

/// The encoding that a byte order mark names, or "" if there is none.
std::string encoding_from_mark(std::string_view bytes);

/// A file's name may be any bytes, so those that are not UTF-8 are escaped.
std::string file_name_text(std::string_view name);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace infogeo
