#include "engine/io/text/line_reader.hpp"

#include <strings.h>

#include <algorithm>
#include <ranges>

#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

constexpr std::size_t head_bytes = 1U << 16U;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_blank(char character) { return character == ' ' || character == '\t' || character == '\r'; }

}  // namespace

LineReader::LineReader(const std::string& path, const std::string& encoding, int threads)
    : source_(path, threads) {
  std::string head;
  while (head.size() < head_bytes && !ended_) ended_ = !source_.append_to(head);
  const std::string marked = encoding_from_mark(head);
  encoding_ = marked.empty() ? encoding : marked;
  if (strcasecmp(encoding_.c_str(), "utf-8") == 0) {
    text_ = std::move(head);
  } else {
    decoder_.emplace(encoding_);
    // One --encoding serves all of a command's files, and would garble one in UTF-8 unseen.
    const std::string_view whole_lines =
        std::string_view(head).substr(0, ended_ ? head.size() : head.rfind('\n'));
    if (decoder_->is_single_byte() && !is_ascii(whole_lines) && is_utf8(whole_lines))
      throw input_error("{0} is UTF-8, not {1}\nAdd {2} {0}=utf-8.", name(), encoding_, key("encoding"));
    decoder_->decode(head, ended_, text_);
  }
  if (text_.starts_with(byte_order_mark)) start_ = byte_order_mark.size();
  const auto has_only_returns = [this] {  // as Excel for Mac ends lines
    return text_.find('\n') == std::string::npos && text_.find('\r') != std::string::npos;
  };
  while (has_only_returns() && text_.size() < 16 * head_bytes && fill()) {
  }
  if (has_only_returns()) line_end_ = '\r';
}

std::vector<std::string_view> LineReader::peek(Index count) {
  // Long lines make do with fewer.
  const auto is_enough = [&](Index found) {
    return found >= count || text_.size() - start_ > (found < 4 ? std::size_t{longest_line} : 1U << 20U);
  };
  Index found = 0;
  for (std::size_t searched = start_;; fill()) {
    for (; searched < text_.size(); ++searched) found += text_[searched] == line_end_ ? 1 : 0;
    if (ended_ || is_enough(found)) break;
  }
  std::vector<std::string_view> lines;
  for (std::string_view rest = head(); !rest.empty() && std::ssize(lines) < count;) {
    const std::size_t end = rest.find(line_end_);
    if (end == std::string_view::npos && !ended_) break;
    const std::string_view line = rest.substr(0, end);
    lines.push_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return lines;
}

bool LineReader::fill() {
  if (ended_) return false;
  if (!decoder_) {
    ended_ = !source_.append_to(text_);
  } else {
    std::string bytes;
    ended_ = !source_.append_to(bytes);
    decoder_->decode(bytes, ended_, text_);
  }
  return true;
}

std::size_t LineReader::find_line_end() {
  std::size_t end = text_.find(line_end_, start_);
  while (end == std::string::npos && !ended_) {
    text_.erase(0, start_);
    erased_ += static_cast<Index>(start_);
    start_ = 0;
    const std::size_t searched = text_.size();
    if (searched > longest_line) fail("the line is longer than 256 MiB", line_number_ + 1);
    fill();
    end = text_.find(line_end_, searched);
  }
  return std::min(end, text_.size());
}

std::optional<std::string_view> LineReader::next() {
  const std::size_t end = find_line_end();
  if (start_ >= text_.size()) return std::nullopt;
  line_offset_ = erased_ + static_cast<Index>(start_);
  std::string_view line = std::string_view(text_).substr(start_, end - start_);
  start_ = end + 1;
  ++line_number_;

  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());  // also after `cat a b`
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.find('\0') != std::string_view::npos) {
    fail(
        fmt::format("found a zero byte, so this is not text\nUnpack an archive or a compressed array first. "
                    "For UTF-16, give {} utf-16le.",
                    key("encoding")));
  }
  if (!is_utf8(line)) {
    fail(fmt::format("the text is not valid {}\nName its encoding, as in {} windows-1252.", encoding_,
                     key("encoding")));
  }
  return line;
}

Bookmark LineReader::bookmark_at(Index line, Index offset) const {
  return {line, offset, decoder_ ? SeekPoint{} : source_.point_before(offset)};
}

Bookmark LineReader::bookmark() const {
  return bookmark_at(line_number_, erased_ + static_cast<Index>(std::min(start_, text_.size())));
}

void LineReader::enter_after(const SeekPoint& point) {
  source_.jump(point);
  text_.clear();
  erased_ = point.byte;
  start_ = 0;
  ended_ = false;
  start_ = find_line_end() + 1;
}

void LineReader::skip_to(const Bookmark& bookmark) {
  if (bookmark.line <= line_number_) return;
  if (bookmark.point.byte > erased_ + std::ssize(text_)) {
    source_.jump(bookmark.point);
    text_.clear();
    erased_ = bookmark.point.byte;
  }
  while (erased_ + std::ssize(text_) < bookmark.offset) {
    erased_ += std::ssize(text_);
    text_.clear();
    if (!fill()) fail("the file is shorter than it was", bookmark.line);
  }
  start_ = bookmark.offset - erased_;
  line_number_ = bookmark.line;
}

void LineReader::fail(const std::string& message, std::optional<Index> line) const {
  throw input_error("{}:{}: {}", name(), line.value_or(line_number_), message);
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view take_field(std::string_view& text) {
  text = trim(text);
  const std::string_view field(text.begin(), std::ranges::find_if(text, is_blank));
  text.remove_prefix(field.size());
  return field;
}

std::vector<std::string> split_at(std::string_view text, char mark) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, mark)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  if (text.size() <= longest) return std::string(text);
  std::size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U)
    --end;  // not inside a character
  return std::string(text.substr(0, end)) + "...";
}

}  // namespace infogeo
