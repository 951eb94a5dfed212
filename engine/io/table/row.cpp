#include "engine/io/table/row.hpp"

#include <algorithm>

#include "engine/io/text/line_reader.hpp"

namespace infogeo {

Index TableRow::filled() const {
  Index count = 0;
  for (Index column = 0; column < size(); ++column) count += (*this)[column].empty() ? 0 : 1;
  return count;
}

Index TableRow::used() const {
  Index count = size();
  while (count > 0 && (*this)[count - 1].empty() && !is_quoted[count - 1]) --count;
  return count;
}

bool RowCutter::take(std::string_view line, TableRow& row) {
  if (inside_) {
    row.text += '\n';
  } else {
    row.text.clear();
    row.ends.clear();
    row.is_quoted.clear();
    row.is_comment = false;
  }
  for (;;) {
    const bool is_continued = inside_;
    if (!is_continued) {
      line.remove_prefix(std::min(line.find_first_not_of(separator_ == '\t' ? " " : " \t"), line.size()));
      inside_ = heeds_quotes_ && line.starts_with('"');
      row.is_quoted.push_back(inside_);
      if (inside_) line.remove_prefix(1);
    }
    if (!take_quoted(line, row)) return false;
    const std::size_t end = separator_ == ' ' ? line.find_first_of(" \t") : line.find(separator_);
    const std::string_view rest = line.substr(0, end);
    if (is_continued) {
      const std::size_t start = row.ends.empty() ? 0 : row.ends.back();
      has_stray_quote_ |=
          !trim(rest).empty() || (separator_ == '\t' && row.text.find('\t', start) != std::string::npos);
    }
    row.text += rest.substr(0, rest.find_last_not_of(" \t\r") + 1);
    row.ends.push_back(static_cast<std::uint32_t>(row.text.size()));
    if (end == std::string_view::npos || (separator_ == ' ' && trim(line.substr(end)).empty())) return true;
    line.remove_prefix(end + 1);
  }
}

void RowCutter::take_comment(std::string_view line, TableRow& row) {
  line.remove_prefix(std::min(line.find_first_not_of("# \t"), line.size()));
  if (!take(line, row)) row.ends.push_back(static_cast<std::uint32_t>(row.text.size()));
  inside_ = false;
  row.is_comment = true;
}

bool RowCutter::take_quoted(std::string_view& line, TableRow& row) {
  while (inside_) {
    const std::size_t quote = line.find('"');
    row.text += line.substr(0, quote);
    if (quote == std::string_view::npos) return false;
    inside_ = line.substr(quote).starts_with("\"\"");
    if (inside_) row.text += '"';
    line.remove_prefix(quote + (inside_ ? 2 : 1));
  }
  return true;
}

}  // namespace infogeo
