#include "engine/evolution/objectives/parameter_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "engine/io/table/cell.hpp"
#include "engine/io/table/cells.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/spelling.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

bool is_for_people(const std::string& heading) {
  return heading.starts_with('#') || heading.starts_with("unit") || heading.starts_with("note") ||
         heading.starts_with("comment") || heading.starts_with("description");
}

class ParameterRows {
 public:
  explicit ParameterRows(const std::string& path)
      : cells_(path, TableOptions::current().for_file(path),
               {.is_wanted = [](std::string_view cell) { return folded(cell) == "name"; }}, false),
        marks_(cells_.decimal_marks()) {
    find_header();
    const std::vector<std::string> known{"name", "start", "sigma", "lower", "upper", "scale"};
    for (Index column = 0; column < cells_.used(header_); ++column) {
      const std::string heading = folded(trim(cells_.at(header_, column)));
      if (heading.empty() || is_for_people(heading)) continue;
      if (std::ranges::count(known, heading) == 0) {
        cells_.fail(header_, fmt::format("unknown column '{}'\nDid you mean '{}'? Put # before the heading "
                                         "of a column that is not to be read.",
                                         excerpt(heading), nearest(heading, known)));
      }
      if (!columns_.emplace(heading, column).second)
        cells_.fail(header_, fmt::format("two columns are called '{}'\nRemove one.", heading));
    }
  }

  ParameterTable read() {
    ParameterTable table;
    SearchSpace& space = table.space;
    for (Index row = header_ + 1; row < cells_.rows(); ++row) {
      if (cells_.used(row) == 0) continue;
      if (cells_.used(row) > cells_.used(header_)) {
        cells_.fail(row, fmt::format("{} cells, under {} headings\nGive each column a heading, and write "
                                     "decimal points.",
                                     cells_.used(row), cells_.used(header_)));
      }
      space.names.push_back(name(row));
      space.start.push_back(number(row, "start"));
      space.sigma.push_back(number(row, "sigma"));
      space.lower.push_back(number(row, "lower"));
      space.upper.push_back(number(row, "upper"));
      space.is_log.push_back(is_log(row));
      table.lines.push_back(cells_.line(row));
    }
    if (space.names.empty()) cells_.fail(header_, "no parameter follows the header\nAdd a row for each.");
    if (const std::optional<Index> row = marks_.row_in_doubt()) cells_.fail(*row, DecimalMarks::doubt);
    return table;
  }

 private:
  /// A title may stand above it.
  void find_header() {
    for (; header_ < cells_.rows(); ++header_) {
      for (Index column = 0; column < cells_.used(header_); ++column) {
        if (folded(trim(cells_.at(header_, column))) == "name") return;
      }
    }
    cells_.fail(0, "no column is headed 'name'\nBegin with the line name,start,sigma,lower,upper,scale.");
  }

  std::string_view text(Index row, const std::string& heading) const {
    const auto column = columns_.find(heading);
    if (column == columns_.end() || column->second >= cells_.used(row)) return {};
    return trim(cells_.at(row, column->second));
  }

  std::string name(Index row) {
    const std::string_view given = text(row, "name");
    if (given.empty()) cells_.fail(row, "a parameter has no name\nGive it one, or remove the row.");
    if (given.find_first_of(std::string_view("{}\n\0", 4)) != std::string_view::npos)
      cells_.fail(row, fmt::format("the name '{}' has a brace or a line break\nRemove it.", excerpt(given)));
    if (given.starts_with('#') || given.starts_with("```") || folded(given) == "total") {
      cells_.fail(row, fmt::format("'{}' does not look like a parameter\nRemove the row, begin it with '# ', "
                                   "or give it another name.",
                                   excerpt(given)));
    }
    if (const auto [earlier, is_new] = rows_of_names_.emplace(given, row); !is_new) {
      cells_.fail(row, fmt::format("line {} has the name '{}' too\nRename one.", cells_.line(earlier->second),
                                   excerpt(given)));
    }
    return std::string(given);
  }

  double number(Index row, const std::string& heading) {
    const std::string_view cell = text(row, heading);
    if (cell.empty() || cell == "NA") return left_out;  // as R writes an empty cell
    const std::optional<double> value = cell_number(cell);
    if (!value || std::isnan(*value)) {
      cells_.fail(row, fmt::format("{} is '{}', which is not a number\nWrite one, or leave the cell empty.",
                                   heading, excerpt(cell)));
    }
    marks_.see(cell, row);
    return *value;
  }

  bool is_log(Index row) const {
    const std::string scale = folded(text(row, "scale"));
    if (scale == "log") return true;
    if (scale.empty() || scale == "linear" || scale == "na") return false;
    cells_.fail(row, fmt::format("the scale is '{}'\nWrite linear or log.", excerpt(scale)));
  }

  Cells cells_;
  DecimalMarks marks_;
  Index header_ = 0;
  std::map<std::string, Index> columns_;
  std::unordered_map<std::string_view, Index> rows_of_names_;
};

}  // namespace

ParameterTable read_parameter_table(const std::string& path) { return ParameterRows(path).read(); }

}  // namespace infogeo::evolution
