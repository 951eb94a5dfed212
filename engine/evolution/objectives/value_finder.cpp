#include "engine/evolution/objectives/value_finder.hpp"

#include <fmt/format.h>

#include <fstream>
#include <regex>

#include "engine/io/text/line_reader.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

constexpr std::uintmax_t most_bytes_searched = 1U << 26U;
/// std::regex recurses for each character of a match, so a longer text could overflow the stack.
constexpr std::size_t regex_window = 4096;

/// A pattern such as [0-9.]+ must not make 3.2 of 3.2e-07.
std::string with_exponent(const std::csub_match& value, std::string_view text) {
  static const std::regex exponent("[eEdD][-+]?[0-9]+");
  std::cmatch rest;
  if (value.matched)
    std::regex_search(value.second, text.data() + text.size(), rest, exponent,
                      std::regex_constants::match_continuous);
  return value.str() + (rest.empty() ? "" : rest.str());
}

std::optional<std::string> last_match(std::string_view line, const std::regex& regex) {
  std::optional<std::string> found;
  // Windows overlap by half, and a match counts in the window in whose first half it begins.
  for (std::size_t from = 0; from < line.size();) {
    const std::string_view window = line.substr(from, regex_window);
    const bool is_last = from + window.size() == line.size();
    auto flags = from > 0 ? std::regex_constants::match_prev_avail : std::regex_constants::match_default;
    if (!is_last) flags |= std::regex_constants::match_not_eol;
    std::size_t step = is_last ? window.size() : regex_window / 2;
    for (std::cregex_iterator match(window.data(), window.data() + window.size(), regex, flags), end;
         match != end; ++match) {
      const std::size_t match_end = match->position() + match->length();
      if (!is_last && (match->position() >= Index{regex_window / 2} || match_end == window.size())) break;
      if ((*match)[0].first != (*match)[0].second)
        found = with_exponent((*match)[regex.mark_count() > 0 ? 1 : 0], window);
      step = std::max(step, match_end);
    }
    from += step;
  }
  return found;
}

std::string end_of_file(const std::filesystem::path& path) {
  std::error_code absent;
  const std::uintmax_t size = std::filesystem::file_size(path, absent);
  if (absent) return "";
  std::string text(std::min(size, most_bytes_searched), '\0');
  std::ifstream file(path, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(size - text.size())).read(text.data(), std::ssize(text));
  text.resize(file.gcount());
  return text;
}

}  // namespace

ValueFinder::ValueFinder(const std::string& regex) {
  if (regex.empty()) {
    find_in_line_ = [](std::string_view line) { return std::optional<std::string>(line); };
    return;
  }
  try {
    find_in_line_ = [compiled = std::regex(regex)](std::string_view line) {
      return last_match(line, compiled);
    };
  } catch (const std::regex_error& error) {
    throw InputError(fmt::format(
        "--value-regex '{}' is not valid: {}\nWrite it as in ECMAScript, such as 'cost = (\\S+)'.", regex,
        error.what()));
  }
}

std::optional<std::string> ValueFinder::find_in(const std::filesystem::path& file) const {
  const std::string text = end_of_file(file);
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t start = rest.find_last_of("\r\n") + 1;
    if (const std::string_view line = rest.substr(start); !trim(line).empty()) {
      if (std::optional<std::string> found = find_in_line_(line)) return found;
    }
    rest = rest.substr(0, start > 0 ? start - 1 : 0);
  }
  return std::nullopt;
}

}  // namespace infogeo::evolution
