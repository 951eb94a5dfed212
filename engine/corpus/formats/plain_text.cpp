// Formats of plain text: in lines, in a folder of files, or in a dictd dictionary.

#include <regex.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo {
namespace {

void read_sections(LineReader& lines, Reading& reading) {
  regex_t pattern;
  if (regcomp(&pattern, reading.options.heading.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw input_error("{} '{}' is no extended regular expression", key("heading"), reading.options.heading);
  const std::unique_ptr<regex_t, void (*)(regex_t*)> owner(&pattern, regfree);
  std::string text;
  std::string title;
  Index start = 0;
  Bookmark before = lines.bookmark();
  const auto end_section = [&] {
    if (start > 0) reading.intake.add(text, start, {"", title, ""});
    text.clear();
  };
  for (; const auto line = lines.next(); before = lines.bookmark()) {
    if (line->size() <= 1024 && regexec(&pattern, std::string(*line).c_str(), 0, nullptr, 0) == 0) {
      end_section();
      if (reading.must_pause()) reading.pause(before);
      title = trim(*line);
      start = lines.line_number();
    }
    if (start == 0 && !trim(*line).empty()) start = lines.line_number();
    text.append(*line) += '\n';
    if (std::ssize(text) > LineReader::longest_line)
      lines.fail(fmt::format("the document is longer than 256 MiB\nCheck {}.", key("heading")), start);
  }
  if (start > 0 && title.empty() && reading.resume_from.line == 0)
    throw input_error("no line of {} matches {} '{}'", lines.name(), key("heading"), reading.options.heading);
  end_section();
}

void read_whole_text(const std::string& file, const FormatOptions& options, std::string& text) {
  LineReader lines(file, options.encoding_of(file));
  text.clear();
  while (const auto line = lines.next()) {
    text.append(*line) += '\n';
    if (std::ssize(text) > LineReader::longest_line) lines.fail("the document is longer than 256 MiB");
  }
}

/// Why a file cannot be read as plain text; empty if it can.
std::string fault_of_text(const std::string& file, const FormatOptions& options) {
  constexpr std::array others = {".pdf", ".rtf", ".html", ".htm", ".xml", ".csv", ".tsv", ".json", ".jsonl"};
  if (options.files.match.empty() && std::ranges::count(others, suffix_under_compression(file)) > 0)
    return file + " is not plain text";
  try {
    std::string text;
    read_whole_text(file, options, text);
    return "";
  } catch (const InputError& error) {
    return error.message();
  }
}

std::string shared_name(const std::string& path) {
  for (const std::string_view suffix : {".index", ".dict.dz", ".dict"}) {
    if (path.ends_with(suffix)) return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::size_t parse_base64(std::string_view field, const LineReader& index) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (field.empty() || field.size() > 10 || field.find_first_not_of(digits) != std::string_view::npos) {
    index.fail("expected a headword, an offset and a length in base 64, separated by tabs");
  }
  std::size_t number = 0;
  for (const char digit : field) number = 64 * number + digits.find(digit);
  return number;
}

struct DictionaryEntry {
  std::string headword;
  bool describes_database = false;
};

}  // namespace

bool parse_plain_text(std::string_view record, DocumentBuilder& document) {
  document.add_text(record);
  return true;
}

void read_plain_lines(LineReader& lines, Reading& reading) {
  reading.intake.begin(lines.name(), parse_plain_text);
  reading.skip_what_is_read(lines);
  if (!reading.options.heading.empty()) return read_sections(lines, reading);
  while (const auto line = lines.next()) {
    reading.intake.add(*line, lines.line_number());
    reading.between_records(lines);
  }
}

void read_mallet(LineReader& lines, Reading& reading) {
  reading.intake.begin(lines.name(), [](std::string_view line, DocumentBuilder& document) {
    const bool by_tabs = std::ranges::count(line, '\t') >= 2;  // then a name may have spaces
    for (const Note note : {id_note, label_note}) {
      std::string_view field = line.substr(0, line.find('\t'));
      if (by_tabs) line.remove_prefix(field.size() + 1);
      if (!by_tabs) field = take_field(line);
      if (!by_tabs && field.empty()) throw InputError("expected a name, a label and the text");
      document.note(note, field);
    }
    return parse_plain_text(line, document);
  });
  reading.skip_what_is_read(lines);
  while (const auto line = lines.next()) {
    if (!trim(*line).empty()) reading.intake.add(*line, lines.line_number());
    reading.between_records(lines);
  }
}

void read_low(LineReader& lines, Reading& reading) {
  reading.kind = TermKind::token;
  const std::string_view first = trim(lines.next().value_or(""));
  const Index declared = parse_number<Index>(first).value_or(-1);
  if (declared < 0)
    lines.fail(fmt::format("expected the number of documents, found '{}'", excerpt(first)), 1);
  reading.intake.begin(lines.name(), [](std::string_view line, DocumentBuilder& document) {
    for (auto word = take_field(line); !word.empty(); word = take_field(line)) document.add_token(word, 1);
    return true;
  });
  reading.skip_what_is_read(lines);
  while (const auto line = lines.next()) {
    if (lines.line_number() - 1 <= declared) {
      reading.intake.add(*line, lines.line_number());
      reading.between_records(lines);
    } else if (!trim(*line).empty()) {
      lines.fail(fmt::format("the first line announces {} documents, and there are more", declared));
    }
  }
  if (lines.line_number() - 1 < declared)
    lines.fail(
        fmt::format("this line announces {} documents, but there are {}", declared, lines.line_number() - 1),
        1);
}

void require_plain_texts(const std::vector<std::string>& files, const FormatOptions& options, int threads) {
  std::vector<std::string> faults(files.size());
  parallel_for(threads, std::ssize(files), 16, [&](Index first, Index last, int /*thread*/) {
    for (Index k = first; k < last; ++k) faults[k] = fault_of_text(files[k], options);
  });
  std::erase(faults, "");
  if (faults.empty()) return;
  constexpr std::size_t most_listed = 10;
  std::string message = faults[0];
  for (std::size_t k = 1; k < std::min(faults.size(), most_listed); ++k)
    message += "\nAlso " + faults[k].substr(0, faults[k].find('\n'));
  throw input_error(
      "{}\n{} of the {} files cannot be read. Choose the documents, as in {} '*.txt', or leave some out with "
      "{}.",
      message, faults.size(), files.size(), key("match"), key("exclude"));
}

/// Each file is a document. Its path is its id, and the first folder of that path its label.
void read_folder(const std::string& path, Reading& reading) {
  const std::vector<std::string> files = files_under(path, reading.options.files);
  reading.intake.begin(path, parse_plain_text);
  std::string text;
  for (Index k = reading.resume_from.line; k < std::ssize(files); ++k) {
    read_whole_text(files[k], reading.options, text);
    const std::string id = file_name_text(std::filesystem::path(files[k]).lexically_relative(path).string());
    const std::size_t slash = id.find('/');
    reading.intake.add(text, 0,
                       {id, "", std::string_view(id).substr(0, slash == std::string::npos ? 0 : slash)});
    if (reading.must_pause()) reading.pause({k + 1});
  }
}

bool names_dictd(const std::string& path) {
  const std::string name = shared_name(path);
  if (name == path) return !exists(path) && exists(name + ".index");
  return !path.ends_with(".dict") || exists(name + ".index");
}

std::array<std::string, 2> dictd_files(const std::string& path) {
  const std::string name = shared_name(path);
  return {name + ".index",
          path.ends_with(".dz") || !exists(name + ".dict") ? name + ".dict.dz" : name + ".dict"};
}

void read_dictd(const std::string& path, Reading& reading) {
  const std::string encoding = reading.options.encoding_of(path);
  LineReader index(dictd_files(path)[0], encoding);
  ByteSource source(dictd_files(path)[1]);
  std::string text;
  while (source.append_to(text)) {
  }

  std::map<std::pair<std::size_t, std::size_t>, DictionaryEntry> entries;  // by offset and length
  while (auto line = index.next()) {
    if (trim(*line).empty()) continue;
    const std::string_view headword = line->substr(0, line->find('\t'));
    line->remove_prefix(headword.size());
    const std::size_t offset = parse_base64(take_field(*line), index);
    const std::size_t length = parse_base64(take_field(*line), index);
    if (offset + length > text.size()) {
      index.fail(fmt::format("the entry ends at byte {}, but {} has {} bytes", offset + length, source.name(),
                             text.size()));
    }
    DictionaryEntry& entry = entries[{offset, length}];
    if (entry.headword.empty()) entry.headword = headword;
    entry.describes_database |= headword.starts_with("00-database") || headword.starts_with("00database");
  }
  const auto starts_a_line = [&](const auto& entry) {
    return entry.first.first == 0 || text[entry.first.first - 1] == '\n';
  };
  if (2 * std::ranges::count_if(entries, starts_a_line) < std::ssize(entries)) {
    throw input_error("{} is not the index of {}: most of its entries start inside a line", index.name(),
                      source.name());
  }
  reading.intake.begin(source.name(), parse_plain_text);
  Decoder decoder(encoding);
  std::string decoded;
  for (const auto& [place, entry] : entries) {
    if (entry.describes_database) continue;
    decoded.clear();
    decoder.decode(std::string_view(text).substr(place.first, place.second), true, decoded);
    if (!is_utf8(decoded))
      throw input_error("{}: the entry '{}' is not valid {}\nName its encoding, as in {} windows-1252.",
                        source.name(), excerpt(entry.headword), encoding, key("encoding"));
    reading.intake.add(decoded, 0, {entry.headword});
    reading.must_pause();
  }
}

}  // namespace infogeo
