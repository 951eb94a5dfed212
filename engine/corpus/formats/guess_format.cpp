
#include <map>
#include <ranges>

#include "engine/corpus/formats/columns.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/table/scanner.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo {
namespace {

using Lines = std::vector<std::string_view>;

/// The first lines of a file, without blank ones and without a last one that may be cut short.
Lines first_lines(std::string_view head) {
  Lines lines;
  while (!head.empty() && lines.size() < 50) {
    const std::size_t end = head.find_first_of("\r\n");
    if (end == std::string_view::npos && lines.size() > 1) break;
    if (const std::string_view line = trim(head.substr(0, end)); !line.empty()) lines.push_back(line);
    head.remove_prefix(end == std::string_view::npos ? head.size() : end + 1);
  }
  return lines;
}

/// Prose has words. A file of counts is nearly all digits, even with a title or a damaged line in it.
bool is_mostly_numbers(const Lines& lines) {
  Index digits = 0;
  Index letters = 0;
  for (const std::string_view line : lines) {
    digits += std::ranges::count_if(line, [](char c) { return c >= '0' && c <= '9'; });
    letters += std::ranges::count_if(line, [](unsigned char c) { return (c | 32U) - 'a' < 26 || c >= 0x80; });
  }
  return digits > 4 * letters;
}

/// Whether id:count pairs follow any labels of the line.
bool has_pairs(std::string_view line) {
  std::string_view pair = take_field(line);
  if (pair.find_first_not_of("0123456789+-.,e") == std::string_view::npos) pair = take_field(line);
  const std::size_t colon = pair.find(':');
  const std::string_view next = take_field(line);
  return colon != std::string_view::npos &&
         (pair.starts_with("qid:") || parse_number<Index>(pair.substr(0, colon))) &&
         (next.empty() || next[0] == '#' || next.find(':') != std::string_view::npos);
}

/// LDA-C's first number counts the pairs, and svmlight's is a label.
Format format_of_pairs(const Lines& lines) {
  Index counted = 0;
  for (std::string_view line : lines) {
    const std::optional<Index> first = parse_number<Index>(take_field(line));
    Index fields = 0;
    while (!take_field(line).empty()) ++fields;
    counted += first == fields ? 1 : 0;
  }
  return lines.size() > 1 && 2 * counted < std::ssize(lines) ? Format::svmlight : Format::ldac;
}

bool is_vowpal_wabbit(std::string_view line) {
  const std::size_t bar = line.find('|');
  if (bar == std::string_view::npos || (bar + 1 < line.size() && line.ends_with('|')))
    return false;  // the last is Markdown
  std::string_view front = line.substr(0, bar);
  if (bar == 0 || line[0] == '\'') return front.find(' ') >= front.size() - 1;
  return front.find(' ') != std::string_view::npos && std::ranges::count(front, ' ') < 4 &&
         parse_number<double>(take_field(front));
}

/// A line of column names, one of them a usual name for documents.
bool is_table_header(std::string_view line, bool may_be_alone) {
  if (line.size() > 4096 || line.find(", ") != std::string_view::npos ||
      line.find("; ") != std::string_view::npos)
    return false;
  const bool is_rs =
      line.starts_with('"') && line.ends_with('"') && line.find("\" \"") != std::string_view::npos;
  if (!is_rs && line.find_first_of(",;\t") == std::string_view::npos)
    return may_be_alone && normalise(line) == "text";
  TableRow row;
  return std::ranges::any_of(std::string_view(is_rs ? " " : ",;\t"), [&](char separator) {
    RowCutter(separator, true).take(line, row);
    return row.size() > 1 && std::ranges::any_of(std::views::iota(Index{0}, row.size()),
                                                 [&](Index k) { return could_name_text(row[k], {}); });
  });
}

bool is_table(const Lines& lines) {
  for (std::size_t k = 0; k < std::min<std::size_t>(lines.size(), 5); ++k) {
    if (is_table_header(lines[k], k == 0)) return true;
  }
  const auto tabs = std::ranges::count(lines[0], '\t');
  return lines.size() > 2 && tabs > 0 && std::ranges::all_of(lines, [&](std::string_view line) {
           return std::ranges::count(line, '\t') == tabs;
         });
}

[[noreturn]] void refuse_format(const LineReader& lines, std::string_view what, std::string_view advice) {
  throw input_error("{} looks like {}\n{}", lines.name(), what, advice);
}

void refuse_binary(const LineReader& lines, std::string_view head) {
  if (head.starts_with("PK\x03\x04"))
    refuse_format(lines, "a zip archive or an Office file",
                  fmt::format("Unpack an archive; save a spreadsheet as CSV. A SciPy matrix needs {}.",
                              key("format", "npz")));
  if (head.size() > 262 && head.substr(257).starts_with("ustar") && head.find('\0') < 257)
    refuse_format(lines, "a tar archive", "Unpack it, and import the folder.");
  if (head.starts_with("\x89HDF"))
    refuse_format(
        lines, "an HDF5 file",
        fmt::format("AnnData needs {}. To prune a corpus, use 'corpus filter'.", key("format", "h5ad")));
  if (head.starts_with("%PDF-") || head.starts_with("{\\rtf"))
    refuse_format(lines, "a formatted document", "Save it as plain text.");
  if (head.starts_with("PAR1\x15")) refuse_format(lines, "a Parquet file", "Save it as JSON Lines or CSV.");
}

}  // namespace

std::string suffix_under_compression(const std::string& name) {
  return normalise(name_under_compression(name).extension().string());
}

Format format_by_name(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return Format::folder;
  if (names_dictd(path)) return Format::dictd;
  static const std::map<std::string, Format> formats = {
      {".ldac", Format::ldac},     {".lda-c", Format::ldac},      {".blei", Format::ldac},
      {".mm", Format::mm},         {".mtx", Format::mm},          {".svmlight", Format::svmlight},
      {".svm", Format::svmlight},  {".libsvm", Format::svmlight}, {".vw", Format::vw},
      {".jsonl", Format::jsonl},   {".ndjson", Format::jsonl},    {".json", Format::jsonl},
      {".csv", Format::csv},       {".tsv", Format::csv},         {".low", Format::low},
      {".mallet", Format::mallet}, {".uci", Format::uci},         {".npz", Format::npz},
      {".h5ad", Format::h5ad}};
  const auto found = formats.find(suffix_under_compression(path));
  return found == formats.end() ? Format::automatic : found->second;
}

bool starts_as_wiki(std::string_view head) {
  head = head.substr(0, 1024);
  head.remove_prefix(std::min(head.find_first_not_of(" \t\r\n"), head.size()));
  return head.starts_with('<') &&
         (head.find("<mediawiki") != std::string_view::npos ||
          (head.starts_with("<doc id=\"") && head.find(" title=\"") < head.find('\n')));
}

Format guess_format(const LineReader& lines) {
  const std::string_view head = lines.head();
  refuse_binary(lines, head);
  const Lines first = first_lines(head);
  if (first.empty()) return Format::lines;
  const std::string start = normalise(first[0].substr(0, 14));
  const std::string as_prose =
      fmt::format("To read each line as a document of plain text, give {}.", key("format", "lines"));
  if (start == "%%matrixmarket") return Format::mm;
  if (starts_as_wiki(head)) return Format::wiki;
  for (const char* opening : {"<?xml", "<!doctype", "<html", "<doc>", "<doc "}) {
    if (start.starts_with(opening)) refuse_format(lines, "XML or HTML, and no MediaWiki dump", as_prose);
  }
  const std::size_t brace = head.find_first_not_of("[ \t\r\n");
  if (brace != std::string_view::npos && head[brace] == '{' &&
      head.find_first_not_of(" \t\r\n", brace + 1) == head.find('"'))
    return Format::jsonl;
  if (start.starts_with("| ") ? !first[0].ends_with('|') : std::ranges::all_of(first, is_vowpal_wabbit))
    return Format::vw;

  const auto is_integer = [&](std::size_t k) { return k < first.size() && parse_number<Index>(first[k]); };
  Lines uncommented = first;
  std::erase_if(uncommented, [](std::string_view line) { return line[0] == '#'; });
  const bool numbers = is_mostly_numbers(uncommented);
  if (numbers && head.find(':', uncommented[0].data() - head.data()) == std::string_view::npos) {
    if (is_integer(0) && is_integer(1) && is_integer(2) && !is_integer(3) && first.size() > 3)
      return Format::uci;
    refuse_format(lines, "a table of numbers",
                  fmt::format("Counts need a header, as Matrix Market's; {} reads empty documents.",
                              key("format", "ldac")));
  }
  if (!numbers && is_table(first)) return Format::csv;
  if (numbers || (!uncommented.empty() && has_pairs(uncommented[0])))
    return first[0].starts_with("# Generated by dump_svmlight_file") ? Format::svmlight
                                                                     : format_of_pairs(uncommented);
  const bool could_count_lines =
      is_integer(0) &&
      (head.size() >= 1U << 16U ||
       std::abs(*parse_number<double>(first[0]) - static_cast<double>(std::ranges::count(head, '\n'))) <= 2);
  if (could_count_lines && first.size() > 1)
    refuse_format(lines, "a number of documents and then their words",
                  fmt::format("If so, give {}. {}", key("format", "low"), as_prose));
  return Format::lines;
}

}  // namespace infogeo
