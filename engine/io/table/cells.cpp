#include "engine/io/table/cells.hpp"

#include "engine/io/errors.hpp"

namespace infogeo {

Cells::Cells(const std::string& path, const TableChoices& choices, TableContent content,
             bool ids_may_start_with_hash)
    : thousands_(choices.thousands) {
  LineReader lines(path, choices.encoding);
  name_ = lines.name();
  TableScanner scanner(lines, choices, std::move(content));
  separator_ = scanner.sample().separator;
  const std::vector<TableRow>& sample = scanner.sample().rows;
  const bool has_text_ids = ids_may_start_with_hash && !sample.empty() && sample.back().size() > 1 &&
                            !cell_number(sample.back()[0]);
  for (TableRow row; scanner.next(row);) {
    if (!row.is_comment) {
      // In a single column, a blank line is an empty cell.
      if (rows() > 0 ? !row.is_blank() || separator_ == 0 : row.used() > 0) add(row);
      continue;
    }
    if (has_text_ids && row.size() == sample.back().size() && rows() > 0 && cell_number(row[row.size() - 1]))
      lines.fail("this line could be a comment or a row\nRemove it, or put quotes around its first cell.");
    if (rows() == 0) last_comment_ = row;
  }
  while (rows() > 0 && used(rows() - 1) == 0) lines_.pop_back();
  if (rows() == 0)
    throw InputError(name_ + " has no rows\nGive a table of numbers, or an HDF5, .npy, .npz or .mat file.");
}

void Cells::add(const TableRow& row) {
  for (Index k = 0; k < row.size(); ++k) {
    text_ += thousands_ != 0 ? std::string_view(without_thousands(row[k], thousands_)) : row[k];
    bounds_.push_back(std::ssize(text_));
  }
  quoted_.insert(quoted_.end(), row.is_quoted.begin(), row.is_quoted.end());
  row_starts_.push_back(std::ssize(quoted_));
  lines_.push_back(row.line);
}

Index Cells::used(Index row) const {
  Index count = size(row);
  while (count > 0 && at(row, count - 1).empty() && !is_quoted(row, count - 1)) --count;
  return count;
}

void Cells::fail(Index row, const std::string& message) const {
  throw input_error("{}:{}: {}", name_, line(row), message);
}

}  // namespace infogeo
