// Formats of plain text, in lines.

#include <fmt/format.h>
#include <regex.h>

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

void read_sections(LineReader& lines, Reading& reading) {
  regex_t pattern;
  if (regcomp(&pattern, reading.settings.heading.c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw InputError(
        fmt::format("{} '{}' is no extended regular expression", key("heading"), reading.settings.heading));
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
    throw InputError(
        fmt::format("no line of {} matches {} '{}'", lines.name(), key("heading"), reading.settings.heading));
  end_section();
}

}  // namespace

bool parse_plain_text(std::string_view record, DocumentBuilder& document) {
  document.add_text(record);
  return true;
}

void read_plain_lines(LineReader& lines, Reading& reading) {
  reading.intake.begin(lines.name(), parse_plain_text);
  reading.skip_what_is_read(lines);
  if (!reading.settings.heading.empty()) return read_sections(lines, reading);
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

}  // namespace infogeo
