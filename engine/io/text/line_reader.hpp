#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/byte_source.hpp"
#include "engine/io/text/decoder.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

/// A place between two lines.
struct Bookmark {
  Index line = 0;    // how many came before
  Index offset = 0;  // in the text as UTF-8
  SeekPoint point;

  /// It holds too if the `other` point's bytes were counted from elsewhere.
  bool lies_beyond(const SeekPoint& other) const {
    return point.bit > other.bit || (point.bit == other.bit && offset > point.byte);
  }
};

/// The lines of a text file as valid UTF-8, whatever its compression, encoding and line ends.
class LineReader {
 public:
  static constexpr Index longest_line = Index{1} << 28;

  /// A byte order mark overrides `encoding`.
  explicit LineReader(const std::string& path, const std::string& encoding = "utf-8", int threads = 1);

  const std::string& name() const { return source_.name(); }
  Index line_number() const { return line_number_; }

  /// The start of the text, for guessing its format before the first line is taken.
  std::string_view head() const { return std::string_view(text_).substr(std::min(start_, text_.size())); }
  /// Up to `count` of the next lines, unchecked, which stay to be taken. Valid until the next call.
  std::vector<std::string_view> peek(Index count);

  /// The next line without its end, valid until the next call.
  std::optional<std::string_view> next();

  Bookmark bookmark() const;
  /// Before the last line taken.
  Bookmark bookmark_before_line() const { return bookmark_at(line_number_ - 1, line_offset_); }
  /// Goes to another reader's bookmark in the same file, if that lies ahead.
  void skip_to(const Bookmark& bookmark);

  bool is_compressed() const { return source_.is_compressed(); }
  /// See ByteSource::entry_after. The file must be in UTF-8.
  std::optional<SeekPoint> entry_after(Index byte) const {
    return decoder_ ? std::nullopt : source_.entry_after(byte);
  }
  /// Goes to the first line that starts beyond such a point. Its number and offset are then not the file's.
  void enter_after(const SeekPoint& point);

  /// Throws an InputError about a line, by default the last one taken.
  [[noreturn]] void fail(const std::string& message, std::optional<Index> line = {}) const;

 private:
  bool fill();
  std::size_t find_line_end();
  Bookmark bookmark_at(Index line, Index offset) const;

  ByteSource source_;
  std::string encoding_;
  std::optional<Decoder> decoder_;
  std::string text_;
  Index erased_ = 0;  // from the front of `text_`
  std::size_t start_ = 0;
  char line_end_ = '\n';
  bool ended_ = false;
  Index line_number_ = 0;
  Index line_offset_ = 0;  // of the last one taken
};

std::string_view trim(std::string_view text);

/// Removes the first blank-separated field from `text` and returns it; empty if there is none.
std::string_view take_field(std::string_view& text);

/// No parts for an empty text.
std::vector<std::string> split_at(std::string_view text, char mark);

/// At most the first 40 bytes of a user's text, for a message.
std::string excerpt(std::string_view text);

}  // namespace infogeo
