#include "engine/corpus/text/word_lists.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "engine/corpus/text/stop_lists.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/table/options.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo {
namespace {

LineReader open_list(const std::string& path, const std::string& encodings) {
  return LineReader(path, TableOptions{.encoding = encodings}.for_file(path).encoding);
}

/// gensim's Dictionary.save_as_text: perhaps the number of documents, and then id, word and frequency.
std::vector<std::string> read_numbered_words(LineReader& lines) {
  std::map<Index, std::string> by_id;
  while (const auto line = lines.next()) {
    const std::vector<std::string> cells = split_at(*line, '\t');
    if (trim(*line).empty() || (lines.line_number() == 1 && cells.size() == 1)) continue;
    const std::optional<Index> id = parse_number<Index>(cells[0]);
    if (cells.size() != 3 || !id || !by_id.emplace(*id, cells[1]).second)
      lines.fail(fmt::format("expected a new id, a word and its frequency, found '{}'", excerpt(*line)));
  }
  std::vector<std::string> words;
  for (auto& [id, word] : by_id) {
    if (id != std::ssize(words))
      throw input_error("{} has no word with the id {}\nSave the dictionary after compactify().",
                        lines.name(), words.size());
    words.push_back(std::move(word));
  }
  return words;
}

}  // namespace

std::vector<std::string> read_vocabulary(const std::string& path, const std::string& encodings) {
  LineReader lines = open_list(path, encodings);
  const std::vector<std::string_view> head = lines.peek(2);
  const std::vector<std::string> cells = split_at(head.empty() ? "" : trim(head.back()), '\t');
  if (cells.size() == 3 && parse_number<Index>(cells[0]) && parse_number<Index>(cells[2]))
    return read_numbered_words(lines);
  const auto is_of_table = [](std::string_view line) {
    return (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) || line.starts_with("0,") ||
           line.ends_with(',');
  };
  if (head.size() == 2 && is_of_table(trim(head[1])) &&
      head[0].find_first_of("\",[{") != std::string_view::npos)
    lines.fail("this looks like CSV or JSON\nSave a word a line, with no header, numbers or quotes.", 1);
  // 10x Genomics lists a gene's id, and then its name.
  const std::string name = std::filesystem::path(path).filename();
  const bool lists_genes =
      cells.size() > 1 && (name.find("features.tsv") != std::string::npos ||
                           name.find("genes.tsv") != std::string::npos || cells.back() == "Gene Expression");

  std::vector<std::string> words;
  while (const auto line = lines.next()) {
    if (trim(*line).empty()) continue;
    if (lines.line_number() != std::ssize(words) + 1) {
      lines.fail("the line is empty, but each line of a vocabulary is one word", std::ssize(words) + 1);
    }
    const std::vector<std::string> parts = split_at(trim(*line), '\t');
    if (line->size() > 1024 || (parts.size() > 1) != lists_genes) {
      lines.fail(fmt::format("expected {}, found '{}'",
                             lists_genes ? "a gene's id and name" : "one word, with no further columns",
                             excerpt(*line)));
    }
    words.push_back(parts[lists_genes ? 1 : 0]);
  }
  if (words.empty()) throw input_error("the vocabulary {} is empty", path);
  return words;
}

bool names_stop_list(const std::string& source) {
  std::error_code ignored;
  return source == "english" ||
         (stop_lists().contains(source) && !std::filesystem::is_regular_file(source, ignored));
}

std::vector<std::string> read_stop_words(const std::string& sources, const std::string& encodings,
                                         LetterCase letter_case) {
  std::vector<std::string> words;
  Tokeniser tokeniser(letter_case);
  const Tokeniser::Sink keep = [&](std::string_view word) { words.emplace_back(word); };
  for (const std::string& source : split_at(sources, '\n')) {
    if (names_stop_list(source)) {
      std::ranges::for_each(stop_lists().at(source), keep);
    } else if (source != "none") {
      LineReader lines = open_list(source, encodings);
      while (const auto line = lines.next())
        tokeniser.split(line->substr(0, line->find_first_of("#|")), keep);
    }
  }
  return words;
}

}  // namespace infogeo
