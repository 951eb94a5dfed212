#include "engine/evolution/search_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <filesystem>
#include <set>

#include "engine/evolution/objectives/parameter_table.hpp"
#include "engine/io/array/array_reader.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

constexpr double no_bound = std::numeric_limits<double>::infinity();
constexpr Index most_parameters = Index{1} << 28;

std::optional<double> plain_value(std::string_view text) {
  return parse_number<double>(text.starts_with('+') ? text.substr(1) : text);
}

/// A flag that gives one of a space's lists.
struct ListFlag {
  std::string name;
  const std::string& text;
  std::vector<double> SearchSpace::* list;
  std::vector<double> values;  // none, one for all, or one each
};

std::vector<double> read_list(const ListFlag& flag, std::optional<Index> expected,
                              const std::vector<std::string>& names) {
  if (flag.text.empty()) return {};
  std::vector<double> values;
  if (const std::optional<double> value = plain_value(flag.text)) {
    values = {*value};
  } else {
    if (!array_exists(flag.text)) {
      throw InputError(
          fmt::format("{} '{}' is neither a number nor a file\nGive one value for all "
                      "parameters, or an array with one for each, such as start.csv.",
                      flag.name, flag.text));
    }
    const ArrayReader array(flag.text, {.items = expected.value_or(-1)});
    const bool is_vector = std::ranges::count_if(array.batch_shape(), [](Index n) { return n != 1; }) <= 1;
    if (!is_vector || array.items() < 1 || array.items() > most_parameters) {
      throw InputError(fmt::format("{} {} is not a list of 1 to {} numbers\nGive one row or one column.",
                                   flag.name, array.name(), most_parameters));
    }
    for (const std::vector<std::string>& given : {array.ids(), array.headings()}) {
      if (names.empty() || given == names ||
          std::set(given.begin(), given.end()) != std::set(names.begin(), names.end()))
        continue;
      throw InputError(fmt::format("{} {} has the parameters in another order\nPut them as {} has them.",
                                   flag.name, array.name(), key("parameters")));
    }
    values.resize(array.items());
    array.read(0, array.items(), values.data());
  }
  if (const auto bad = std::ranges::find_if(values, [](double x) { return std::isnan(x); });
      bad != values.end()) {
    throw InputError(fmt::format("{} {} has no number for parameter {}\nWrite inf or -inf for no bound.",
                                 flag.name, flag.text, bad - values.begin()));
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

/// Empty if there is none.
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
    throw InputError(fmt::format("the search has {} parameters, but '{}' has {} entries\nGive one for each.",
                                 size(), list, length));
  };
  require_all("sigma", sigma.size());
  require_all("lower", lower.size());
  require_all("upper", upper.size());
  require_all("is_log", is_log.size());
  if (!names.empty()) require_all("names", names.size());
  for (Index i = 0; i < size(); ++i) {
    if (const std::string fault = fault_of(*this, i); !fault.empty())
      throw InputError(fmt::format("parameter '{}' {}", name_of(i), fault));
  }
  if (lower == upper)
    throw InputError("every parameter is fixed by equal bounds, so there is nothing to search");
}

void SpaceSettings::declare(SettingList& list) {
  list.integer("dim", dim, {1, most_parameters}, "Number of parameters")
      .by_default("that of --parameters or an array")
      .operational();
  list.text("parameters", parameters, "FILE",
            "CSV table with the columns name, start, sigma, lower, upper and scale (linear or log)")
      .operational();
  list.text("x0", x0, "VALUE|ARRAY", "Where the search starts")
      .by_default("0, or a built-in objective's custom")
      .operational();
  list.text("sigma0", sigma0, "VALUE|ARRAY", "The first standard deviation")
      .by_default("a quarter of the box, or of a start above 1000; else 1 or the custom")
      .operational();
  list.text("lower", lower, "VALUE|ARRAY", "Lower bounds").by_default("none").operational();
  list.text("upper", upper, "VALUE|ARRAY", "Upper bounds").by_default("none").operational();
}

std::vector<std::string> SpaceSettings::paths() const {
  std::vector<std::string> files;
  if (!parameters.empty()) files.push_back(parameters);
  for (const std::string& text : {x0, sigma0, lower, upper}) {
    if (!text.empty() && !plain_value(text)) files.push_back(array_path(text));
  }
  return files;
}

SearchSpace read_search_space(const SpaceSettings& settings, SpaceDefaults defaults,
                              const SearchSpace* earlier) {
  std::optional<Index> dim = settings.dim;
  std::string dim_source = key("dim");
  const auto agree_on = [&](Index count, const std::string& source) {
    if (dim && *dim != count) {
      throw InputError(fmt::format("{} gives {} parameters, but {} gives {}\nMake them agree.", dim_source,
                                   *dim, source, count));
    }
    dim = count;
    dim_source = source;
  };

  ParameterTable table;
  SearchSpace& space = table.space;
  if (!settings.parameters.empty()) {
    table = read_parameter_table(settings.parameters);
    agree_on(space.size(), settings.parameters);
  }
  std::array<ListFlag, 4> flags{{{key("x0"), settings.x0, &SearchSpace::start},
                                 {key("sigma0"), settings.sigma0, &SearchSpace::sigma},
                                 {key("lower"), settings.lower, &SearchSpace::lower},
                                 {key("upper"), settings.upper, &SearchSpace::upper}}};
  for (ListFlag& flag : flags) {
    flag.values = read_list(flag, dim, space.names);
    if (!flag.text.empty() && !plain_value(flag.text))
      agree_on(std::ssize(flag.values), fmt::format("{} {}", flag.name, flag.text));
  }
  if (earlier != nullptr && settings.parameters.empty() && dim.value_or(earlier->size()) == earlier->size()) {
    space = *earlier;
    dim = earlier->size();
  }
  if (!dim)
    throw InputError(fmt::format("the number of parameters is not known\nGive {} D or {} FILE.csv.",
                                 key("dim"), key("parameters")));

  space.is_log.resize(*dim);
  for (ListFlag& flag : flags) {
    std::vector<double>& list = space.*flag.list;
    if (!flag.values.empty()) list = std::move(flag.values);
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
    throw InputError(fmt::format("{}parameter '{}' {}", place, space.name_of(i), fault));
  }
  return std::move(space);
}

}  // namespace infogeo::evolution
