#include "engine/io/array/detail/table_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "engine/io/table/cell.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::arrays {
namespace {

class HeaderRule {
 public:
  HeaderRule(const Cells& cells, const ArrayRequest& request, Index width)
      : cells_(cells), request_(request), rows_(cells.rows()), width_(width) {}

  bool has_header() const {
    if (names_wanted_columns()) return true;
    if (request_.labels && request_.member.empty()) return above_labels();
    return above_numbers();
  }

 private:
  std::string_view top(Index column) const { return cells_.at(0, column); }
  bool expects(Index items) const { return request_.form.items == items && !request_.form.batch_last; }

  [[noreturn]] void refuse(std::string_view finding) const {
    cells_.fail(0, fmt::format("{0}, so it could be a header or values\nGive {2}={1} or {3}={1}.", finding,
                               request_.path, key("header"), key("no-header")));
  }

  bool counts_from(Index column, Index start) const {
    return all_between(column, width_, [&](Index k) { return top(k) == std::to_string(start + k - column); });
  }

  bool names_wanted_columns() const {
    std::unordered_set<std::string> names;
    for (Index column = 0; column < width_; ++column) names.insert(folded(top(column)));
    const auto is_there = [&](const std::string& name) {
      return !name.empty() && names.contains(folded(name));
    };
    const auto is_named = [&](const std::string& name) {
      return is_there(name) && !parse_number<Index>(name);
    };
    const std::vector<std::string>& known = request_.form.columns;
    return (is_there(request_.member) && (!cell_number(request_.member) || counts_from(0, 0))) ||
           std::ranges::any_of(request_.form.left_out, is_named) || is_named(request_.table.id_column) ||
           std::ranges::any_of(request_.table.columns, is_named) ||
           std::ranges::any_of(request_.table.without, is_named) ||
           (!known.empty() && std::ranges::all_of(known, is_there));
  }

  bool above_numbers() const {
    const Index below = std::min<Index>(1, rows_ - 1);
    const Index from = width_ > 1 && (top(0).empty() || !cell_number(cells_.at(below, 0))) ? 1 : 0;
    Index words = 0;
    Index numbers = 0;
    Index first_number = width_;
    for (Index column = from; column < width_; ++column) {
      const bool alone_quoted = cells_.is_quoted(0, column) && !cells_.is_quoted(below, column) &&
                                top(column).find(',') == std::string_view::npos;
      const bool is_number = !alone_quoted && cell_number(top(column));
      if (is_number && numbers++ == 0) first_number = column;
      // A word above words says nothing.
      if (alone_quoted || (is_word(top(column)) && (rows_ == 1 || !is_word(cells_.at(1, column))))) ++words;
    }
    if (numbers == 0) return words > 0 || (rows_ > 1 && is_word(top(width_ - 1)));
    if (width_ > 1 && !top(0).empty() && is_usual_for_ids(top(0))) return true;

    const bool in_order = numbers > 1 && direction(0, first_number, first_number + numbers) != 0;
    if (top(0).empty()) {  // pandas and R give their row names no heading
      if (is_word(cells_.at(below, 0)) || column_counts(cells_, 0, 1, 0) || counts_from(1, 0) ||
          column_counts(cells_, 0, 1, 1) || (in_order && numbers > 2))
        return true;
      refuse("column 1 is empty in this row");
    }
    if (words > 0) {  // as in country,2019,2020,total
      if (in_order || counts_from(1, 0)) return true;
      refuse("this row has both words and numbers");
    }
    return rows_ > 1 && numbers == width_ - from && numbers_are_headings(from);
  }

  bool numbers_are_headings(Index from) const {
    const Index width = width_ - from;
    const bool counts = counts_from(from, 0);
    const bool is_square = request_.form.square && !request_.form.batch_last;
    if (is_square && !could_be_matrices(0, width)) return rows_ == width + 1 && (counts || is_scale(from));
    if (counts && (expects(rows_ - 1) || !request_.member.empty() || is_above_pandas_floats(from)))
      return true;
    if (counts && width == 1 && !could_be_series(from) && (expects(rows_) || request_.form.items < 0))
      return false;
    if (counts) refuse("this row counts from 0, as pandas heads columns that have no names");
    if (expects(rows_)) return false;
    if (is_scale(from) || (!request_.form.square && is_unlike_the_rest(from))) {
      if (expects(rows_ - 1)) return true;
      refuse("this row is unlike those below it, as years or wavelengths would be");
    }
    return false;
  }

  /// pandas heads a Series that has no name 0. It writes no other file than CSV.
  bool could_be_series(Index column) const {
    const std::string name = folded(request_.path.substr(request_.path.rfind('/') + 1));
    return (name.find(".csv") != std::string::npos || name.find(".tsv") != std::string::npos) &&
           !is_regular(column);
  }

  /// Equal blocks, a cycle or even steps, which a header would not continue.
  bool is_regular(Index column) const {
    const auto at = [&](Index row) { return value(row, column); };
    Index block = 1;
    while (block < rows_ && at(block) == at(0)) ++block;
    Index cycle = block;
    while (cycle < rows_ && at(cycle) != at(0)) ++cycle;
    const auto changes_with_blocks = [&](Index row) {
      return (at(row) != at(row - 1)) == (row % block == 0);
    };
    const auto repeats = [&](Index row) { return at(row) == at(row - cycle); };
    const auto steps = [&](Index row) {
      return std::abs(at(row) - at(row - 1) - at(1)) < 1e-3 * std::abs(at(1));
    };
    return rows_ > 2 &&
           ((block > 1 && rows_ % block == 0 && all_between(1, rows_, changes_with_blocks)) ||
            (2 * cycle <= rows_ && all_between(cycle, rows_, repeats)) || all_between(1, rows_, steps));
  }

  double value(Index row, Index column) const { return cell_number(cells_.at(row, column)).value_or(NAN); }
  bool is_bare(Index row, Index column) const {
    return parse_number<Index>(cells_.at(row, column)).has_value();
  }
  Index sampled_rows() const { return std::min<Index>(rows_, 200); }

  /// 1 if the values rise throughout, -1 if they fall, and otherwise 0.
  int direction(Index row, Index from, Index to) const {
    for (const int sign : {1, -1}) {
      if (all_between(from + 1, to, [&](Index k) { return sign * (value(row, k) - value(row, k - 1)) > 0; }))
        return sign;
    }
    return 0;
  }

  bool is_evenly_spaced(Index row, Index from) const {
    const double step = (value(row, width_ - 1) - value(row, from)) / static_cast<double>(width_ - 1 - from);
    const double slack = width_ - from > 5 ? 0.25 : 1e-3;  // for headings that were rounded
    return all_between(from + 1, width_, [&](Index k) {
      return std::abs(value(row, k) - value(row, k - 1) - step) < slack * std::abs(step);
    });
  }

  std::size_t most_decimals(Index row, Index from) const {
    std::size_t most = 0;
    for (Index column = from; column < width_; ++column) {
      const std::string_view cell = cells_.at(row, column);
      most = std::max(most, cell.size() - std::min(cell.find_first_of(".,"), cell.size()));
    }
    return most;
  }

  /// Whether the first row steps along a scale, as the others do not.
  bool is_scale(Index from) const {
    const Index width = width_ - from;
    if (width < 2 || direction(0, from, width_) == 0) return false;
    // A few values are evenly spaced by chance.
    const auto is_longer = [&](Index row) { return most_decimals(row, from) > most_decimals(0, from); };
    const bool are_years = is_bare(0, from) && value(0, from) >= 1900 && value(0, width_ - 1) <= 2100;
    if (width == 2) return are_years;
    const auto is_far_longer = [&](Index row) {
      return most_decimals(row, from) > most_decimals(0, from) + 3;
    };
    if (!request_.form.square && rows_ > 3 && all_between(1, sampled_rows(), is_far_longer)) return true;
    if (width < 5 && !are_years && !all_between(1, sampled_rows(), is_longer)) return false;
    Index ordered = 0;
    Index even = 0;
    for (Index row = 1; row < sampled_rows(); ++row) {
      ordered += direction(row, from, width_) != 0 ? 1 : 0;
      even += is_evenly_spaced(row, from) ? 1 : 0;
    }
    return (width > 6 && ordered == 0) || (is_evenly_spaced(0, from) && 10 * even < sampled_rows() - 1);
  }

  /// Distinct numbers that all lie far outside their columns, or are the only whole ones.
  bool is_unlike_the_rest(Index from) const {
    std::set<std::string_view> distinct;
    for (Index column = from; column < width_; ++column) distinct.insert(top(column));
    if (rows_ < 6 || width_ - from < 2 || std::ssize(distinct) < width_ - from) return false;
    const auto is_far = [&](Index column) {
      double least = HUGE_VAL;
      double most = -HUGE_VAL;
      for (Index row = 1; row < sampled_rows(); ++row) {
        least = std::min(least, value(row, column));
        most = std::max(most, value(row, column));
      }
      return std::max(value(0, column) - most, least - value(0, column)) > 2 * (most - least);
    };
    const auto is_alone_whole = [&](Index column) {
      return all_between(0, sampled_rows(), [&](Index row) { return is_bare(row, column) == (row == 0); });
    };
    return all_between(from, width_, is_far) || all_between(from, width_, is_alone_whole);
  }

  /// pandas writes every float with a point or an exponent, so there a row of bare integers is not values.
  bool is_above_pandas_floats(Index from) const {
    bool whole_with_point = false;
    const bool none_bare = all_between(1, rows_, [&](Index row) {
      return all_between(from, width_, [&](Index column) {
        whole_with_point = whole_with_point || cells_.at(row, column).ends_with(".0");
        return !is_bare(row, column);
      });
    });
    return none_bare && (width_ - from > 2 || (width_ - from == 2 && whole_with_point));
  }

  bool above_labels() const {
    const Index last = width_ - 1;
    if (rows_ == 1) return false;
    if (last > 0 && is_usual_for_ids(top(0))) return true;
    if (expects(width_) && width_ > 2 && rows_ == 2) return true;
    std::unordered_map<std::string_view, Index> sizes;
    bool are_numbers = true;
    for (Index row = 1; row < rows_; ++row) {
      const std::string_view label = cells_.at(row, last);
      ++sizes[label];
      are_numbers = are_numbers && (cell_number(label) || is_missing(label));
    }
    if (top(last) == "0" && (expects(rows_ - 1) || (!are_numbers && rows_ > 2))) return true;
    if (top(last) == "0" && last == 0 && could_be_series(0) && (expects(rows_) || request_.form.items < 0))
      refuse("this row is 0, as pandas heads a Series that has no name");
    if (cell_number(top(last)) || is_missing(top(last)) || sizes.contains(top(last))) return false;
    constexpr std::array usual = {"label", "labels", "class", "group", "target"};
    if (are_numbers || expects(rows_ - 1) || std::ranges::count(usual, folded(top(last))) > 0) return true;
    // Among labels that are all different, one more is nothing special.
    if (2 * std::ssize(sizes) > rows_ - 1 && expects(rows_)) return false;
    refuse(fmt::format("'{}' stands only in this row", excerpt(top(last))));
  }

  const Cells& cells_;
  const ArrayRequest& request_;
  Index rows_;
  Index width_;
};

/// R's write.table gives its row names no heading.
bool lacks_first_heading(const Cells& cells) {
  return cells.rows() > 1 && cells.used(1) == cells.used(0) + 1 &&
         all_between(0, cells.used(0),
                     [&](Index k) { return cells.is_quoted(0, k) || is_word(cells.at(0, k)); }) &&
         (cells.is_quoted(1, 0) || is_word(cells.at(1, 0)) ||
          (cells.used(0) > 1 && column_counts(cells, 0, 1, 1)));
}

void require_width(const Cells& cells, Index model) {
  const Index width = cells.used(model);
  for (Index row = model + 1; row < cells.rows(); ++row) {
    if (cells.size(row) >= width && cells.used(row) <= width) continue;
    cells.fail(
        row, fmt::format("found {} columns, but line {} has {}\nGive every row all its values, with nan for "
                         "a missing one. For a title, give {}; for one column with commas in it, {} none.",
                         cells.used(row), cells.line(model), width, key("skip-lines"), key("separator")));
  }
}

}  // namespace

TableFrame find_frame(const Cells& cells, const ArrayRequest& request) {
  const std::optional<bool> declared = request.table.has_header;
  const Index lacking = declared != false && lacks_first_heading(cells) ? 1 : 0;
  require_width(cells, lacking);
  TableFrame frame{.width = cells.used(lacking)};
  frame.headings.resize(frame.width);
  if (declared ? *declared : lacking > 0 || HeaderRule(cells, request, frame.width).has_header()) {
    frame.first_row = 1;
    for (Index column = lacking; column < frame.width; ++column)
      frame.headings[column] = cells.at(0, column - lacking);
  } else if (const TableRow& comment = cells.last_comment(); !declared && comment.used() == frame.width) {
    for (Index column = 0; column < frame.width; ++column) frame.headings[column] = comment[column];
  }
  return frame;
}

bool column_counts(const Cells& cells, Index column, Index first_row, Index start) {
  return all_between(first_row, cells.rows(), [&](Index row) {
    return parse_number<Index>(cells.at(row, column)) == start + row - first_row;
  });
}

bool could_be_matrices(Index rows, Index width) {
  const Index root = std::llround(std::sqrt(static_cast<double>(width)));
  return rows == width || root * root == width;
}

}  // namespace infogeo::arrays
