// wikiextractor's output: <doc id=".." url=".." title="..">, the title again, the text, and </doc>. It is not
// XML, since older versions escape nothing.

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/text/wiki_markup.hpp"

namespace infogeo {
namespace {

std::string unescaped(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, char>, 4> entities = {
      {{"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&amp;", '&'}}};
  std::string plain;
  while (!text.empty()) {
    const auto* entity =
        text[0] != '&'
            ? entities.end()
            : std::ranges::find_if(entities, [&](const auto& each) { return text.starts_with(each.first); });
    plain += entity == entities.end() ? text[0] : entity->second;
    text.remove_prefix(entity == entities.end() ? 1 : entity->first.size());
  }
  return plain;
}

}  // namespace

void read_wikiextractor(LineReader& lines, Reading& reading) {
  reading.intake.begin(lines.name(), [](std::string_view text, DocumentBuilder& document) {
    return parse_plain_text(strip_wiki_markup(unescaped(text), {}), document);  // links may have been kept
  });
  reading.skip_what_is_read(lines);
  std::string text;
  while (auto line = lines.next()) {
    if (trim(*line).empty()) continue;
    constexpr std::string_view before_id = "<doc id=\"";
    constexpr std::string_view before_title = " title=\"";
    const std::size_t at = line->find(before_title);
    if (!line->starts_with(before_id) || at == std::string_view::npos)
      lines.fail("expected <doc id=... title=...>");
    const Index start = lines.line_number();
    const std::string id(
        line->substr(before_id.size(), line->find('"', before_id.size()) - before_id.size()));
    const std::string title = unescaped(
        line->substr(0, line->rfind('"')).substr(std::min(at + before_title.size(), line->rfind('"'))));
    text.clear();
    while ((line = lines.next()) && trim(*line) != "</doc>") {
      if (line->starts_with(before_id) || std::ssize(text) > LineReader::longest_line) break;
      if (lines.line_number() > start + 1 || unescaped(*line) != title) text.append(*line) += '\n';
    }
    if (!line || trim(*line) != "</doc>")
      lines.fail("the <doc> is never closed\nThe file is cut short.", start);
    reading.intake.add(text, start, {id, title});
    reading.between_records(lines);
  }
}

}  // namespace infogeo
