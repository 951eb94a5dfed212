// Matrix Market and UCI's bags of words: a size, and then a line for each entry, counting from 1.

#include <fmt/format.h>

#include "engine/corpus/formats/triples.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

using MatrixSize = std::array<Index, 3>;  // rows, columns, entries

std::optional<std::string_view> next_content(LineReader& lines) {
  while (const auto line = lines.next()) {
    if (const std::string_view content = trim(*line); !content.empty() && content[0] != '%') return content;
  }
  return std::nullopt;
}

void read_entries(LineReader& lines, const MatrixSize& size, bool has_counts, bool symmetric,
                  Reading& reading) {
  const Index size_line = lines.line_number();
  const std::string cure = fmt::format("The size is taken from line {}; check that it is there.", size_line);
  Triples triples(lines.name(), size[0], size[1], size[2], reading);
  Index entries = 0;
  for (; const auto line = next_content(lines); ++entries) {
    std::string_view rest = *line;
    const std::optional<Index> row = parse_whole_number(take_field(rest));
    const std::optional<Index> column = parse_whole_number(take_field(rest));
    const std::string_view value = has_counts ? take_field(rest) : "1";
    if (!row || !column || value.empty() || !trim(rest).empty())
      lines.fail(
          fmt::format("expected 'document word{}', found '{}'", has_counts ? " count" : "", excerpt(*line)));
    if (*row < 1 || *row > size[0] || *column < 1 || *column > size[1])
      lines.fail(fmt::format("the entry ({}, {}) lies outside the size of {} by {}, which counts from 1\n{}",
                             *row, *column, size[0], size[1], cure));
    if (entries == size[2])
      lines.fail(fmt::format("there are more than the {} entries announced\n{}", size[2], cure));
    Index count = 0;
    try {
      count = parse_count(value, *line);
    } catch (const InputError& error) {
      lines.fail(error.message());
    }
    triples.add(*row - 1, *column - 1, count);
    if (symmetric && row != column) triples.add(*column - 1, *row - 1, count);
  }
  if (entries != size[2])
    lines.fail(
        fmt::format(
            "{} entries are announced, but there are {}\nThe file is cut short, or lacks its size line.",
            size[2], entries),
        size_line);
  triples.finish();
}

}  // namespace

void read_matrix_market(LineReader& lines, Reading& reading) {
  const std::string banner = normalise(lines.next().value_or(""));
  const auto says = [&](const char* word) { return banner.find(word) != std::string::npos; };
  if (!says("%matrixmarket") || !says("coordinate") || says("complex") || says("skew") || says("hermitian"))
    lines.fail(fmt::format("expected '%%MatrixMarket matrix coordinate real general', found '{}'\nSave a "
                           "sparse matrix of counts.",
                           excerpt(banner)),
               1);
  const std::string_view line = next_content(lines).value_or("");
  std::string_view rest = line;
  MatrixSize size{};
  for (Index& number : size) number = parse_number<Index>(take_field(rest)).value_or(-1);
  if (std::ranges::min(size) < 0 || !trim(rest).empty() || (says("symmetric") && size[0] != size[1]))
    lines.fail(fmt::format("expected the size line, 'documents words entries', found '{}'", excerpt(line)));
  read_entries(lines, size, !says("pattern"), says("symmetric"), reading);
}

void read_uci(LineReader& lines, Reading& reading) {
  MatrixSize size{};
  for (std::size_t k = 0; k < size.size(); ++k) {
    const std::string_view line = next_content(lines).value_or("");
    size[k] = parse_number<Index>(line).value_or(-1);
    if (size[k] < 0)
      lines.fail(fmt::format("expected the number of {}, found '{}'",
                             std::array{"documents", "words", "entries"}[k], excerpt(line)));
  }
  read_entries(lines, size, true, false, reading);
}

}  // namespace infogeo
