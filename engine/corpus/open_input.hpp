#pragma once

#include "engine/corpus/import.hpp"

namespace infogeo {

/// One input of an import, opened, with the format that is given or guessed.
class OpenInput {
 public:
  OpenInput(std::string path, const ImportSettings& settings, int threads);

  const std::string& name() const { return lines_ ? lines_->name() : path_; }
  const Format& format() const { return *format_; }
  /// Throws unless it has the format of the inputs before it.
  void require_format(const std::string& name) const;

  bool is_compressed() const { return lines_ && lines_->is_compressed(); }
  /// Where a share may begin, at or soon after a byte of the file. Only a wiki's dump has such places.
  std::optional<SeekPoint> entry_after(Index byte) const;

  void read(Reading& reading);

 private:
  std::string path_;
  std::optional<LineReader> lines_;
  const Format* format_;
};

}  // namespace infogeo
