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

  std::string key;
  std::string format;
  Numbers at;

  std::string packed() const;
  /// Throws, naming the difference, unless the checkpoint has this state's key.
  void restore(std::string_view checkpoint, const std::string& file);
};

/// A line for each setting, and one for the inputs' sizes and their first and last bytes. They must be files
/// or folders.
std::string import_key(const Attributes& settings, const std::vector<std::string>& inputs,
                       const std::string& match);

}  // namespace infogeo
