#include "engine/evolution/objectives/value_finder.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <cstring>
#include <fstream>

#include "engine/io/text/line_reader.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::evolution {
namespace {

constexpr std::uintmax_t most_bytes_searched = 1U << 26U;

/// A pattern such as [0-9.]+ must not make 3.2 of -3.2e-07, or of Fortran's 3.2+107.
std::string_view whole_number(std::string_view value, std::string_view match, std::string_view line) {
  static const RE2 exponent(R"([eEdD][-+]?[0-9]+|[-+][0-9]{3}\b)");
  std::size_t first = value.data() - line.data();
  std::size_t end = first + value.size();
  re2::StringPiece rest;
  if (exponent.Match({line.data(), line.size()}, end, line.size(), RE2::ANCHOR_START, &rest, 1) &&
      (std::isalpha(rest[0]) != 0 || value.find('.') != std::string_view::npos))
    end += rest.size();
  const bool follows_minus = value.data() == match.data() && first > 0 && line[first - 1] == '-';
  if (follows_minus && (first == 1 || std::strchr(" \t=:(", line[first - 2]) != nullptr)) --first;
  return line.substr(first, end - first);
}

std::optional<std::string> last_match(std::string_view line, const RE2& regex) {
  std::optional<std::string> found;
  const int count = std::min(regex.NumberOfCapturingGroups(), 1) + 1;
  std::array<re2::StringPiece, 2> parts;
  for (std::size_t from = 0; from < line.size() && regex.Match({line.data(), line.size()}, from, line.size(),
                                                               RE2::UNANCHORED, parts.data(), count);) {
    const std::string_view match(parts[0].data(), parts[0].size());
    std::string_view value(parts[count - 1].data(), parts[count - 1].size());
    from = match.data() - line.data() + std::max<std::size_t>(match.size(), 1);
    if (match.empty()) continue;
    if (!value.empty()) {
      value = whole_number(value, match, line);
      from = std::max<std::size_t>(from, value.data() - line.data() + value.size());
    }
    found = value;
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
  const auto compiled = std::make_shared<const RE2>(regex, RE2::Quiet);
  if (!compiled->ok())
    throw InputError(fmt::format(
        "{} '{}' is not valid: {}\nWrite it in RE2's syntax, which has no look-ahead, as in 'cost = (\\S+)'.",
        key("value-regex"), regex, compiled->error()));
  find_in_line_ = [compiled](std::string_view line) { return last_match(line, *compiled); };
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
