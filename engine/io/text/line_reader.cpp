#include "engine/io/text/line_reader.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "kernels/core/error.hpp"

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
    decoder_.emplace(encoding_).decode(head, ended_, text_);
  }
  // A carriage return alone ends lines only in a file that has no line feed, as old Macs wrote them.
  const auto has = [this](char character) { return text_.find(character) != std::string::npos; };
  while (has('\r') && !has('\n') && text_.size() < 16 * head_bytes && fill()) {
  }
  if (has('\r') && !has('\n')) line_end_ = '\r';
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

std::optional<std::string_view> LineReader::next() {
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
  if (start_ >= text_.size()) return std::nullopt;
  end = std::min(end, text_.size());
  std::string_view line = std::string_view(text_).substr(start_, end - start_);
  start_ = end + 1;
  ++line_number_;

  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());  // also after `cat a b`
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.find('\0') != std::string_view::npos) {
    fail(
        "found a zero byte, so this is not text\nUnpack an archive first; for UTF-16, give --encoding "
        "utf-16le.");
  }
  if (!is_utf8(line)) {
    fail(fmt::format("the text is not valid {}\nName its encoding, as in --encoding windows-1252.",
                     encoding_));
  }
  return line;
}

Bookmark LineReader::bookmark() const {
  const Index offset = erased_ + static_cast<Index>(std::min(start_, text_.size()));
  return {line_number_, offset, decoder_ ? SeekPoint{} : source_.point_before(offset)};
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
  throw InputError(fmt::format("{}:{}: {}", name(), line.value_or(line_number_), message));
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

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 40;
  if (text.size() <= longest) return std::string(text);
  std::size_t end = longest;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U)
    --end;  // not inside a character
  return std::string(text.substr(0, end)) + "...";
}

}  // namespace infogeo
