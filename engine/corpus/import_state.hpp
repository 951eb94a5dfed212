#pragma once

#include "engine/corpus/formats/formats.hpp"

namespace infogeo {

/// How far an import has come. A checkpoint holds it.
struct ImportState {
  struct Numbers {
    Index input = 0;
    Bookmark bookmark;
    Index documents = 0;
    Index skipped = 0;
    TermKind kind = TermKind::text;
    Index declared_terms = 0;
  };

  std::string key;  // of its ImportIdentity
  std::string format;
  Numbers at;

  std::string packed() const {
    std::string bytes;
    pack_text(bytes, key);
    pack_text(bytes, format);
    pack(bytes, at);
    return bytes;
  }

  static ImportState unpacked(std::string_view bytes) {
    return {std::string(unpack_text(bytes)), std::string(unpack_text(bytes)), unpack<Numbers>(bytes)};
  }
};

}  // namespace infogeo
