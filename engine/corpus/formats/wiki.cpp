// A MediaWiki dump, or what wikiextractor makes of one. A page's text has its angle brackets escaped, so
// pages can be cut apart unparsed. Each goes to expat alone, which leaves no way to declare an entity.

#include <expat.h>

#include "engine/corpus/formats/formats.hpp"
#include "engine/corpus/text/wiki_markup.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo {
namespace {

/// What matters of a <page>, or of the <namespaces>.
class WikiElement {
 public:
  explicit WikiElement(std::string_view xml) {
    const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate("UTF-8"),
                                                                         XML_ParserFree);
    if (!parser) throw std::bad_alloc();
    XML_SetUserData(parser.get(), this);
    XML_SetElementHandler(
        parser.get(),
        [](void* self, const char* name, const char** attributes) {
          static_cast<WikiElement*>(self)->open(name, attributes);
        },
        [](void* self, const char* /*name*/) { static_cast<WikiElement*>(self)->close(); });
    XML_SetCharacterDataHandler(parser.get(), [](void* self, const char* bytes, int size) {
      if (std::string* target = static_cast<WikiElement*>(self)->target_) target->append(bytes, size);
    });
    if (XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), 1) != XML_STATUS_OK)
      throw input_error("the XML that starts here is not valid, {} lines on: {}",
                        XML_GetCurrentLineNumber(parser.get()) - 1,
                        XML_ErrorString(XML_GetErrorCode(parser.get())));
  }

  std::string title;
  std::string id;
  std::string space;
  std::string text;  // of the last revision
  bool is_redirect = false;
  std::vector<std::pair<int, std::string>> namespaces;

 private:
  void open(std::string_view name, const char** attributes) {
    target_ = nullptr;
    if (++depth_ == 3 && name == "text") target_ = &text;
    if (depth_ == 2 && name == "title") target_ = &title;
    if (depth_ == 2 && name == "id") target_ = &id;
    if (depth_ == 2 && name == "ns") target_ = &space;
    is_redirect = is_redirect || (depth_ == 2 && name == "redirect");
    for (; name == "namespace" && *attributes != nullptr; attributes += 2) {
      if (std::string_view(*attributes) == "key")
        target_ = &namespaces.emplace_back(parse_number<int>(attributes[1]).value_or(0), "").second;
    }
    if (target_ != nullptr) target_->clear();
  }
  void close() {
    --depth_;
    target_ = nullptr;
  }

  Index depth_ = 0;
  std::string* target_ = nullptr;
};

/// The start of a page's prose, without the marks of headings and lists, which count as no words anyway.
std::string without_line_marks(std::string_view prose) {
  std::string plain;
  for (prose = trim(prose); !prose.empty() && plain.size() < 4096;) {
    std::string_view line = prose.substr(0, prose.find('\n'));
    prose.remove_prefix(std::min(line.size() + 1, prose.size()));
    if (line.starts_with('=')) line = line.substr(0, line.find_last_not_of("= \t\r") + 1);
    line = trim(line.substr(std::min(line.find_first_not_of("=*#:;"), line.size())));
    if (!line.empty()) plain.append(line) += ' ';
  }
  return plain;
}

RecordParser page_parser(std::string_view header, const LineReader& lines, bool keep_markup) {
  if (header.find("<mediawiki") == std::string_view::npos)
    lines.fail("expected <mediawiki> before the first page");
  WikiNamespaces namespaces;
  constexpr std::string_view closing = "</namespaces>";
  header.remove_prefix(std::min(header.find("<namespaces>"), header.size()));
  if (const std::size_t end = header.find(closing); end != std::string_view::npos) {
    try {
      for (const auto& [number, name] : WikiElement(header.substr(0, end + closing.size())).namespaces)
        namespaces.numbers[normalise(name)] = number;
    } catch (const InputError&) {
      lines.fail("the <namespaces> above are not valid XML");
    }
  }
  return [namespaces = std::move(namespaces), keep_markup](std::string_view xml, DocumentBuilder& document) {
    const WikiElement page(xml);
    const bool is_article = page.space.empty() ? namespaces.of(page.title) == 0
                                               : trim(page.space) == "0";  // old dumps have no <ns>
    if (!is_article || page.is_redirect || is_wiki_redirect(page.text)) return false;
    document.note(id_note, page.id);
    document.note(title_note, page.title);
    const bool needs_prose = !keep_markup || document.keeps_snippets();
    const std::string prose = needs_prose ? strip_wiki_markup(page.text, namespaces) : "";
    document.add_text(keep_markup ? page.text : prose);
    if (document.keeps_snippets()) document.note(snippet_note, without_line_marks(prose));
    return true;
  };
}

class PageCutter {
 public:
  PageCutter(LineReader& lines, Reading& reading) : lines_(lines), reading_(reading) {}

  void run() {
    while (auto line = lines_.next()) {
      if (begun_ && start_ == 0 && !in_comment_ && trim(*line).starts_with("<page>") && leaves_share())
        return;
      if (seeks_entry()) continue;
      while (start_ == 0 ? find_page(*line) : end_page(*line)) {
      }
      if (std::ssize(text_) > (begun_ ? LineReader::longest_line : 1 << 20))
        lines_.fail(
            begun_ ? "the page is longer than 256 MiB\nTake a dump of current articles, not of their history."
                   : "expected a MediaWiki dump, and found no <page>",
            start_ > 0 ? start_ : 1);
      if (begun_ && start_ == 0 && !closed_ && !in_comment_) reading_.between_records(lines_);
    }
    if (seeks_entry()) return;
    if (start_ > 0 || !closed_) lines_.fail("the dump ends without </mediawiki>\nThe file is cut short.");
  }

 private:
  bool seeks_entry() const { return begun_ && reading_.entry && !reading_.entered_at; }

  /// At a line that starts a page.
  bool leaves_share() {
    const Bookmark here = lines_.bookmark_before_line();
    if (seeks_entry()) reading_.entered_at = here;
    if (reading_.exit && here.lies_beyond(*reading_.exit)) reading_.left_at = here;
    return reading_.left_at.has_value();
  }

  bool find_page(std::string_view& line) {
    if (in_comment_) {
      const std::size_t end = line.find("-->");
      if (end == std::string_view::npos && !begun_) text_ += '\n';
      if (end == std::string_view::npos) return false;
      line.remove_prefix(end + 3);
    }
    const std::size_t at = line.find("<page>");
    const std::size_t comment = line.substr(0, at).find("<!--");
    const std::string_view outside = line.substr(0, std::min(at, comment));
    if (outside.find("</page>") != std::string_view::npos) lines_.fail("a page ends here that never began");
    if (!trim(outside).empty())
      closed_ = outside.find("</mediawiki>") != std::string_view::npos ||
                (closed_ && outside.find("<mediawiki") == std::string_view::npos);
    if (!begun_) text_.append(outside);
    in_comment_ = comment != std::string_view::npos;
    if (in_comment_) {
      line.remove_prefix(comment + 4);
      return true;
    }
    if (!begun_) text_ += '\n';
    if (at == std::string_view::npos) return false;
    if (!std::exchange(begun_, true)) {
      reading_.intake.begin(lines_.name(),
                            page_parser(std::exchange(text_, {}), lines_, reading_.options.keep_markup));
      reading_.skip_what_is_read(lines_);
      if (reading_.entry) lines_.enter_after(*reading_.entry);
      if (reading_.entry || reading_.resume_from.line > 0) return false;
    }
    line.remove_prefix(at);
    start_ = lines_.line_number();
    closed_ = false;
    return true;
  }

  bool end_page(std::string_view& line) {
    constexpr std::string_view closing = "</page>";
    const std::size_t at = line.find(closing);
    if (at == std::string_view::npos) {
      text_.append(line) += '\n';
      return false;
    }
    text_ += line.substr(0, at + closing.size());
    line.remove_prefix(at + closing.size());
    reading_.intake.add(text_, std::exchange(start_, 0));
    text_.clear();
    return true;
  }

  LineReader& lines_;
  Reading& reading_;
  std::string text_;  // the header, and then each page
  Index start_ = 0;   // the page's line, inside one
  bool begun_ = false;
  bool closed_ = false;
  bool in_comment_ = false;  // between pages
};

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

/// Reads wikiextractor's output: <doc id=".." url=".." title="..">, the title again, the text, and </doc>. It
/// is not XML, since older versions escape nothing.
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

}  // namespace

void read_wiki(LineReader& lines, Reading& reading) {
  if (is_from_wikiextractor(lines)) return read_wikiextractor(lines, reading);
  PageCutter(lines, reading).run();
}

}  // namespace infogeo
