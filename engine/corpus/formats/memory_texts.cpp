// A caller's documents in memory: each a text, or a list of tokens that are separated by NUL.

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

bool parse_token_list(std::string_view rest, DocumentBuilder& document) {
  while (!rest.empty()) {
    const std::string_view token = rest.substr(0, rest.find('\0'));
    if (!token.empty()) document.add_token(token, 1);
    rest.remove_prefix(std::min(token.size() + 1, rest.size()));
  }
  return true;
}

}  // namespace

void read_memory_texts(MemoryTexts texts, const std::string& name, Format format, Reading& reading) {
  if ((format != Format::lines && format != Format::low) || !reading.options.heading.empty())
    throw input_error("each of {} is a document, so {} must be lines or low, with no {}", name, key("format"),
                      key("heading"));
  reading.intake.begin(name, format == Format::low ? parse_token_list : parse_plain_text);
  for (Index item = 0; item < std::ssize(texts); ++item) {
    const std::string& text = texts[item];
    if (std::ssize(text) > LineReader::longest_line)
      throw input_error("{}[{}] is longer than 256 MiB", name, item);
    if (!is_utf8(text)) throw input_error("{}[{}] is not valid UTF-8", name, item);
    reading.intake.add(text, ~item);
  }
}

}  // namespace infogeo
