#pragma once

#include <memory>
#include <string>
#include <string_view>

struct UConverter;

namespace infogeo {

/// Converts a stream of bytes in a named encoding to UTF-8.
class Decoder {
 public:
  /// Throws an InputError for an unknown name.
  explicit Decoder(const std::string& encoding);

  /// Appends the text of the next bytes. At bytes that are not valid it appends 0xFF, which UTF-8 never
  /// holds, so that whoever checks the text can say where.
  void decode(std::string_view bytes, bool last, std::string& text);

 private:
  std::unique_ptr<UConverter, void (*)(UConverter*)> converter_;
};

/// The encoding that a byte order mark names, or "" if there is none.
std::string encoding_from_mark(std::string_view bytes);

/// Bytes of no known encoding, such as file names: UTF-8 if they are valid, and otherwise Windows-1252.
std::string as_utf8(std::string_view bytes);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace infogeo
