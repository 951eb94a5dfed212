#include "engine/evolution/search_space.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "engine/io/array/array_reader.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/table/cell.hpp"
#include "engine/io/table/cells.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "engine/io/text/spelling.hpp"

namespace infogeo::evolution {
namespace {

constexpr double left_out = std::numeric_limits<double>::quiet_NaN();

struct ParameterTable {
  SearchSpace space;         // with `left_out` for each empty cell
  std::vector<Index> lines;  // of each parameter
};

bool is_for_people(const std::string& heading) {
  return heading.starts_with('#') || heading.starts_with("unit") || heading.starts_with("note") ||
         heading.starts_with("comment") || heading.starts_with("description");
}

/// Reads a table with a row for each parameter.
class ParameterRows {
 public:
  explicit ParameterRows(const Source& table)
      : cells_(table, {.is_wanted = [](std::string_view cell) { return folded(cell) == "name"; }}, false),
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

constexpr double no_bound = std::numeric_limits<double>::infinity();

/// The number that a source is, if it is no array.
std::optional<double> plain_value(const Source& source) {
  if (source.is_memory()) return std::nullopt;
  const std::string_view text = source.label();
  return parse_number<double>(text.starts_with('+') ? text.substr(1) : text);
}

/// A setting that gives one of a space's lists.
struct ListSetting {
  std::string name;
  const Source& source;
  std::vector<double> SearchSpace::* list;
  std::vector<double> values;  // none, one for all, or one each
};

/// A setting with what it was given. An array in memory already has the setting's name.
std::string described(const ListSetting& setting, const std::string& given) {
  return setting.source.is_memory() ? given : fmt::format("{} {}", setting.name, given);
}

std::vector<double> read_list(const ListSetting& setting, std::optional<Index> expected,
                              const std::vector<std::string>& names) {
  if (setting.source.empty()) return {};
  std::vector<double> values;
  if (const std::optional<double> value = plain_value(setting.source)) {
    values = {*value};
  } else {
    if (!array_exists(setting.source)) {
      throw input_error(
          "{} '{}' is neither a number nor a file\nGive one value for all parameters, or an array with one "
          "for each, such as start.csv.",
          setting.name, setting.source);
    }
    const ArrayReader array(setting.source, {.items = expected.value_or(-1)});
    const bool is_vector = std::ranges::count_if(array.batch_shape(), [](Index n) { return n != 1; }) <= 1;
    if (!is_vector || array.items() < 1 || array.items() > SearchSpace::most_parameters) {
      throw input_error("{} is not a list of 1 to {} numbers\nGive one row or one column.",
                        described(setting, array.name()), SearchSpace::most_parameters);
    }
    for (const std::vector<std::string>& given : {array.ids(), array.headings()}) {
      if (names.empty() || given == names ||
          std::set(given.begin(), given.end()) != std::set(names.begin(), names.end()))
        continue;
      throw input_error("{} has the parameters in another order\nPut them as {} has them.",
                        described(setting, array.name()), key("parameters"));
    }
    values.resize(array.items());
    array.read(0, array.items(), values.data());
  }
  if (const auto bad = std::ranges::find_if(values, [](double x) { return std::isnan(x); });
      bad != values.end()) {
    throw input_error("{} has no number for parameter {}\nWrite inf or -inf for no bound.",
                      described(setting, setting.source.label()), bad - values.begin());
  }
  return values;
}

/// Replaces each NaN, which stands for what the user left out.
void complete_parameter(SearchSpace& space, Index i, SpaceDefaults defaults) {
  const bool is_log = space.is_log[i] != 0;
  if (std::isnan(space.lower[i]) || (is_log && space.lower[i] == 0)) space.lower[i] = -no_bound;
  if (std::isnan(space.upper[i])) space.upper[i] = no_bound;
  if (is_log) defaults = {};  // an objective's custom is for a linear scale

  const auto scaled = [&](double x) { return is_log && std::isfinite(x) ? std::log(x) : x; };
  const double low = scaled(space.lower[i]);
  const double high = scaled(space.upper[i]);
  const bool is_given = !std::isnan(space.start[i]);
  double start = is_given ? scaled(space.start[i]) : defaults.start;
  const bool is_outside = start < low || start > high;
  // Bounds such as 1e20 stand for infinity, unless the start is of their size too.
  const double widest = is_outside ? DBL_MAX : std::max(1e19, 1e6 * std::abs(start));
  const bool boxed = high / 2 - low / 2 < widest / 2;
  if (std::isnan(space.sigma[i])) {
    const double size =
        std::abs(is_outside && !is_given ? std::clamp(start, std::min(low, high), high) : start);
    const double unboxed = size > 1e3 * defaults.sigma ? size / 4 : defaults.sigma;
    space.sigma[i] = boxed ? high / 4 - low / 4 : unboxed;
  }
  if (is_given) return;
  if (start < low) start = boxed ? low / 2 + high / 2 : low + std::abs(space.sigma[i]);
  if (start > high) start = boxed ? low / 2 + high / 2 : high - std::abs(space.sigma[i]);
  if (is_log) start = std::exp(start);
  space.start[i] = space.is_fixed(i) ? space.lower[i] : start;
}

/// What is wrong with a parameter, or an empty text.
std::string fault_of(const SearchSpace& space, Index i) {
  const double start = space.start[i];
  const double lower = space.lower[i];
  const double upper = space.upper[i];
  if (!(lower <= upper))
    return fmt::format("has the bounds {} and {}\nMake the lower one less than the upper.", lower, upper);
  const bool is_positive = start > 0 && upper > 0 && (lower > 0 || lower == -no_bound);
  if (space.is_log[i] != 0 && !is_positive) {
    return fmt::format(
        "is on a log scale, but starts at {} between {} and {}\nMake them positive, or the "
        "scale linear.",
        start, lower, upper);
  }
  if (!std::isfinite(start) || start < lower || start > upper) {
    return fmt::format("starts at {}, outside its bounds {} and {}\nGive a finite start between them.", start,
                       lower, upper);
  }
  if (space.is_fixed(i)) return "";
  if (space.is_log[i] == 0 && space.sigma[i] > 0 && space.sigma[i] < 1e-14 * std::abs(start)) {
    return fmt::format(
        "starts at {} with a sigma of {}, which is lost in its rounding\nGive one of about a "
        "quarter of the range to search.",
        start, space.sigma[i]);
  }
  if (!std::isfinite(space.sigma[i]) || space.sigma[i] <= 0) {
    return fmt::format("has a sigma of {}\nGive a positive one, about a quarter of the range to search.",
                       space.sigma[i]);
  }
  return "";
}

}  // namespace

SearchSpace SearchSpace::around(std::vector<double> start, double sigma) {
  const std::size_t count = start.size();
  return {std::move(start), std::vector(count, sigma), std::vector(count, -no_bound),
          std::vector(count, no_bound), std::vector<std::uint8_t>(count)};
}

std::string SearchSpace::name_of(Index parameter) const {
  return names.empty() ? fmt::format("x{}", parameter) : names[parameter];
}

void SearchSpace::check() const {
  if (start.empty()) throw InputError("a search needs at least one parameter");
  const auto require_all = [&](const char* list, std::size_t length) {
    if (length == start.size()) return;
    throw input_error("the search has {} parameters, but '{}' has {} entries\nGive one for each.", size(),
                      list, length);
  };
  require_all("sigma", sigma.size());
  require_all("lower", lower.size());
  require_all("upper", upper.size());
  require_all("is_log", is_log.size());
  if (!names.empty()) require_all("names", names.size());
  for (Index i = 0; i < size(); ++i) {
    if (const std::string fault = fault_of(*this, i); !fault.empty())
      throw input_error("parameter '{}' {}", name_of(i), fault);
  }
  if (lower == upper)
    throw InputError("every parameter is fixed by equal bounds, so there is nothing to search");
}

std::vector<Source> SpaceSettings::sources() const {
  std::vector<Source> all;
  if (!parameters.empty()) all.push_back(parameters);
  for (const Source& list : {x0, sigma0, lower, upper}) {
    if (!list.empty() && !plain_value(list)) all.push_back(array_file(list));
  }
  return all;
}

SearchSpace read_search_space(const SpaceSettings& settings, SpaceDefaults defaults,
                              const SearchSpace* earlier) {
  std::optional<Index> dim = settings.dim;
  std::string dim_source = key("dim");
  const auto agree_on = [&](Index count, const std::string& source) {
    if (dim && *dim != count) {
      throw input_error("{} gives {} parameters, but {} gives {}\nMake them agree.", dim_source, *dim, source,
                        count);
    }
    dim = count;
    dim_source = source;
  };

  ParameterTable table;
  SearchSpace& space = table.space;
  if (!settings.parameters.empty()) {
    table = ParameterRows(settings.parameters).read();
    agree_on(space.size(), settings.parameters.label());
  }
  std::array<ListSetting, 4> lists{{{key("x0"), settings.x0, &SearchSpace::start},
                                    {key("sigma0"), settings.sigma0, &SearchSpace::sigma},
                                    {key("lower"), settings.lower, &SearchSpace::lower},
                                    {key("upper"), settings.upper, &SearchSpace::upper}}};
  for (ListSetting& setting : lists) {
    setting.values = read_list(setting, dim, space.names);
    if (!setting.source.empty() && !plain_value(setting.source))
      agree_on(std::ssize(setting.values), described(setting, setting.source.label()));
  }
  if (earlier != nullptr && settings.parameters.empty() && dim.value_or(earlier->size()) == earlier->size()) {
    space = *earlier;
    dim = earlier->size();
  }
  if (!dim)
    throw input_error("the number of parameters is not known\nGive {} D or {} FILE.csv.", key("dim"),
                      key("parameters"));

  space.is_log.resize(*dim);
  for (ListSetting& setting : lists) {
    std::vector<double>& list = space.*setting.list;
    if (!setting.values.empty()) list = std::move(setting.values);
    list.resize(*dim, list.empty() ? left_out : list[0]);
  }
  for (Index i = 0; i < *dim; ++i) {
    // An earlier release may have chosen another default.
    if (earlier != nullptr && i < earlier->size() && std::isnan(space.sigma[i]))
      space.sigma[i] = earlier->sigma[i];
    complete_parameter(space, i, defaults);
    const std::string fault = fault_of(space, i);
    if (fault.empty()) continue;
    const std::string place =
        table.lines.empty() ? "" : fmt::format("{}:{}: ", settings.parameters, table.lines[i]);
    throw input_error("{}parameter '{}' {}", place, space.name_of(i), fault);
  }
  return std::move(space);
}

}  // namespace infogeo::evolution
