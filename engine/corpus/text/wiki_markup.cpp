#include "engine/corpus/text/wiki_markup.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/tokeniser.hpp"

namespace infogeo {
namespace {

/// `list` has a blank before and after each word.
bool is_listed(std::string_view list, std::string_view word) {
  return !word.empty() && list.find(" " + std::string(word) + " ") != std::string_view::npos;
}

constexpr std::string_view media_suffixes =
    " jpg jpeg png svg gif tif tiff webp xcf pdf djvu ogg oga ogv opus flac wav mp3 mid webm mpg stl ";
constexpr std::string_view category_aliases =
    " category 分类 分類 カテゴリ 분류 kategorija категорија категория "
    "категорія к kategori kategorie categoria تصنيف رده קטגוריה ";
/// Options are in lower case, so only those of scripts without case need listing.
constexpr std::string_view caseless_options =
    " 缩略图 縮圖 缩图 縮略圖 左 右 居中 置中 中央 无 無 有框 无框 無框 边框 邊框 右上 サムネイル サムネ "
    "なし "
    "フレーム フレームなし 境界 섬네일 썸네일 축소판 왼쪽 오른쪽 가운데 없음 프레임 프레임없음 테두리 "
    "위오른쪽 "
    "تصغير مصغر يمين يسار مركز وسط بدون إطار لاإطار حدود معدول بندانگشتی بندانگشتي انگشتی راست چپ قاب "
    "بی‌قاب حاشیه ایستاده تصغیر دائیں بائیں ממוזער ימין שמאל "
    "מרכז "
    "ללא "
    "ממוסגר "
    "מסגרת "
    "גבול "
    "अंगूठाकार अंगूठा दाएँ बाएँ केंद्र पाठ থাম্ব ডান বাম কেন্দ্র მინი მარჯვნივ მარცხნივ ცენტრი ";
constexpr std::string_view options_of_two_words =
    "|sans cadre|non encadré|hình nhỏ|không khung|без рамки|"
    "sem moldura|sin marco|senza cornice|bez ramki|";

bool is_picture_option(std::string_view parameter) {
  std::string_view rest = parameter;
  const std::string_view word = take_field(rest);
  rest = trim(rest);
  const auto is_size = [](std::string_view text) {
    return text.find_first_not_of("x.") < text.size() &&
           text.find_first_not_of("x.0123456789") != text.find_first_not_of("x.");
  };
  const bool is_keyword = starts_in_lower_case(word) || is_listed(caseless_options, word);
  if (word.empty() || word.find('=') != std::string_view::npos || rest.starts_with('=')) return true;
  if (is_size(word)) return rest.empty() || rest == "px";
  return is_keyword &&
         (rest.find_first_not_of("0123456789.,") == std::string_view::npos ||
          options_of_two_words.find("|" + std::string(parameter) + "|") != std::string_view::npos);
}

/// The caption among a picture's parameters, as in "thumb|220px|A tower|left": the last that is no option.
std::string_view picture_caption(std::string_view parameters) {
  while (!parameters.empty()) {
    const std::size_t start = parameters.rfind('|') + 1;
    const std::string_view last = trim(parameters.substr(start));
    if (!is_picture_option(last)) return last;
    parameters = parameters.substr(0, std::max<std::size_t>(start, 1) - 1);
  }
  return {};
}

/// What a reader sees of -{zh-hans:...; zh-hant:...}-, given what stands between the braces.
std::string_view script_variant(std::string_view rule) {
  if (const std::size_t bar = rule.substr(0, 32).find('|'); bar != std::string_view::npos) {
    if (rule.substr(0, bar).find_first_of("HTDN") != std::string_view::npos ||
        trim(rule.substr(0, bar)) == "-")
      return {};  // it only sets a rule
    rule.remove_prefix(bar + 1);
  }
  std::string_view chosen = rule;
  for (std::string_view rest = rule; !rest.empty();) {
    const std::string_view part = trim(rest.substr(0, rest.find(';')));
    rest.remove_prefix(std::min(rest.find(';'), rest.size() - 1) + 1);
    const std::size_t colon = part.find_first_not_of("abcdefghijklmnopqrstuvwxyz- ");
    if (colon == std::string_view::npos || colon < 2 || part[colon] != ':') continue;
    // One script for all pages, where a page offers it, so that a word has one spelling.
    const bool is_preferred = is_listed(" zh-hans zh-cn sr-ec sr-cyrl ", trim(part.substr(0, colon)));
    if (is_preferred || chosen.data() == rule.data()) chosen = part.substr(colon + 1);
    if (is_preferred) break;
  }
  return chosen;
}

constexpr std::size_t nowhere = std::string_view::npos;

/// All but the first two hold no prose. Those hold no markup.
constexpr std::array<std::string_view, 18> enclosing_tags = {
    "nowiki",   "pre",          "ref",   "references",      "math",   "chem",     "ce",
    "gallery",  "timeline",     "score", "syntaxhighlight", "source", "imagemap", "graph",
    "mapframe", "templatedata", "hiero", "includeonly"};

constexpr std::array<bool, 256> starts_markup = [] {
  std::array<bool, 256> table{};
  for (const unsigned char mark : std::string_view("<{}[]|&'_:\n")) table[mark] = true;
  return table;
}();

bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

bool begins_in_any_case(std::string_view text, std::string_view start) {
  return text.size() >= start.size() && strncasecmp(text.data(), start.data(), start.size()) == 0;
}

/// What stands between & and ;. A letter's accent follows it, and the tokeniser joins the two.
std::string entity_text(std::string_view name) {
  if (name.starts_with('#')) {
    const bool hexadecimal = begins_in_any_case(name, "#x");
    std::uint32_t code = 0;
    std::from_chars(name.data() + (hexadecimal ? 2 : 1), name.data() + name.size(), code,
                    hexadecimal ? 16 : 10);
    const std::string text = code < ' ' ? "" : utf8_of(code);
    return text.empty() ? " " : text;
  }
  for (const auto& [accent, mark] : {std::pair{"grave", "\u0300"},
                                     {"acute", "\u0301"},
                                     {"circ", "\u0302"},
                                     {"tilde", "\u0303"},
                                     {"uml", "\u0308"},
                                     {"ring", "\u030A"},
                                     {"caron", "\u030C"},
                                     {"cedil", "\u0327"}}) {
    if (name.substr(1) == accent) return name[0] + std::string(mark);
  }
  for (const auto& [known, letter] : {std::pair{"szlig", "ß"},
                                      {"oslash", "ø"},
                                      {"Oslash", "Ø"},
                                      {"aelig", "æ"},
                                      {"AElig", "Æ"},
                                      {"oelig", "œ"},
                                      {"OElig", "Œ"},
                                      {"eth", "ð"},
                                      {"thorn", "þ"},
                                      {"shy", ""},
                                      {"zwnj", ""},
                                      {"zwj", ""}}) {
    if (name == known) return letter;
  }
  return " ";
}

/// Copies the text, and takes back what turns out to have been enclosed.
class Stripper {
 public:
  Stripper(std::string_view markup, const WikiNamespaces& namespaces)
      : all_(markup), rest_(markup), namespaces_(namespaces) {}

  std::string run() {
    out_.reserve(rest_.size());
    while (!rest_.empty()) {
      const auto* mark = std::ranges::find_if(rest_, [](unsigned char c) { return starts_markup[c]; });
      copy(mark - rest_.begin());
      if (!rest_.empty() && !take_markup()) copy(1);
    }
    return std::move(out_);
  }

 private:
  enum class Kind { template_call, table, stray_row, link, variant };
  struct Opening {
    Kind kind;
    std::size_t start;  // these are places in `out_`
    std::size_t first_bar = nowhere;
  };

  void copy(std::size_t count) {
    out_ += rest_.substr(0, count);
    skip(count);
  }
  bool skip(std::size_t count) {
    rest_.remove_prefix(std::min(count, rest_.size()));
    return true;
  }
  bool is_in(Kind kind) const { return !open_.empty() && open_.back().kind == kind; }

  bool open(Kind kind, std::size_t length) {
    if (open_.size() == 64) return false;
    open_.push_back({kind, out_.size()});
    return skip(length);
  }

  bool drop(Kind kind, std::size_t length) {
    const auto opening = std::ranges::find(open_.rbegin(), open_.rend(), kind, &Opening::kind);
    if (opening == open_.rend()) return false;
    out_.resize(opening->start);
    out_ += ' ';
    open_.erase(opening.base() - 1, open_.end());
    return skip(length);
  }

  bool starts_line() const {
    const std::size_t here = all_.size() - rest_.size();
    const std::string_view before =
        all_.substr(here - std::min<std::size_t>(here, 16), std::min<std::size_t>(here, 16));
    const std::size_t last = before.find_last_not_of(" \t:");
    return last == nowhere || before[last] == '\n';
  }

  bool take_markup() {
    const char next = rest_.size() > 1 ? rest_[1] : '\0';
    switch (rest_[0]) {
      case '{':
        if (next != '{' && out_.ends_with('-') && (open_.empty() || open_.back().start < out_.size()) &&
            rest_.substr(0, 1024).find("}-") != nowhere)
          return open(Kind::variant, 1);
        return next == '{' ? open(Kind::template_call, 2)
                           : next == '|' && starts_line() && open(Kind::table, 2);
      case '}':
        if (next == '-' && is_in(Kind::variant)) return close_variant();
        return next == '}' && drop(Kind::template_call, 2);
      case '[':
        return next == '[' && open(Kind::link, 2);
      case ']':
        return next == ']' && is_in(Kind::link) && close_link();
      case '|':
        if (next == '}' && !is_in(Kind::template_call) && starts_line() && drop(Kind::table, 2)) return true;
        if (is_in(Kind::link)) open_.back().first_bar = std::min(open_.back().first_bar, out_.size());
        return false;
      case '\n':  // a template may have opened the table that such rows belong to
        if (is_in(Kind::stray_row)) drop(Kind::stray_row, 0);
        return open_.empty() && (next == '|' || next == '!') && open(Kind::stray_row, 1);
      case '\'':
        return next == '\'' && skip(rest_.find_first_not_of('\''));
      case '_':
        return next == '_' && take_switch();
      case ':':
        return rest_.starts_with("://") && take_address();
      case '&':
        return take_entity();
      default:
        return take_tag();
    }
  }

  bool close_link() {
    const Opening link = open_.back();
    open_.pop_back();
    const bool labelled = link.first_bar != nowhere;
    const std::string_view target = std::string_view(out_).substr(link.start, link.first_bar - link.start);
    const int space = namespaces_.of(target);
    std::size_t kept = labelled ? link.first_bar + 1 : link.start;
    if (space == WikiNamespaces::file) {
      const std::string caption(labelled ? picture_caption(std::string_view(out_).substr(kept)) : "");
      out_.resize(link.start);
      out_ += ' ' + caption + ' ';
      return skip(2);
    }
    const std::size_t after_code = target.find_first_not_of("abcdefghijklmnopqrstuvwxyz-");
    const bool to_translation =
        !labelled && after_code != nowhere && after_code > 1 && target[after_code] == ':';
    if (space == WikiNamespaces::category || to_translation) kept = out_.size();
    out_.erase(link.start, kept - link.start);
    return skip(2);
  }

  bool close_variant() {
    const std::size_t start = open_.back().start;
    open_.pop_back();
    const std::string shown(script_variant(std::string_view(out_).substr(start)));
    out_.resize(start - 1);  // with the hyphen before its brace
    out_ += shown;
    return skip(2);
  }

  /// Skips a switch such as __NOTOC__ and __KEIN_INHALTSVERZEICHNIS__.
  bool take_switch() {
    const std::size_t end = rest_.substr(0, 64).find("__", 2);
    return end != nowhere && end > 2 &&
           rest_.substr(0, end).find_first_of(" \nabcdefghijklmnopqrstuvwxyz[]{}|<") == nowhere &&
           skip(end + 2);
  }

  bool take_address() {
    while (out_.size() > (open_.empty() ? 0 : open_.back().start) && is_ascii_letter(out_.back()))
      out_.pop_back();
    return skip(rest_.find_first_of(" \t\n]|<{}"));
  }

  bool take_entity() {
    const std::size_t end = rest_.substr(0, 12).find_first_of("; \n&", 1);
    if (end == nowhere || end < 3 || rest_[end] != ';') return false;
    out_ += entity_text(rest_.substr(1, end - 1));
    return skip(end + 1);
  }

  bool take_tag() {
    if (rest_.starts_with("<!--")) return skip(rest_.find("-->")) && skip(3);
    const std::size_t end = rest_.find_first_of("<>", 1);
    if (end == nowhere || rest_[end] != '>') return false;
    const std::string_view tag = rest_.substr(1, end - 1);
    const std::string_view name(tag.begin(), std::ranges::find_if_not(tag, is_ascii_letter));
    // In "a <b and c> d" it is no tag.
    if (trim(tag).find(' ') != nowhere && tag.find('=') == nowhere && !tag.ends_with('/')) return false;
    skip(end + 1);
    out_ += ' ';
    const std::size_t which =
        std::ranges::find_if(enclosing_tags,
                             [&](std::string_view known) {
                               return known.size() == name.size() && begins_in_any_case(name, known);
                             }) -
        enclosing_tags.begin();
    if (which == enclosing_tags.size() || tag.ends_with('/') || never_closed_[which]) return true;
    std::size_t closing = rest_.find("</");
    while (closing != nowhere && !begins_in_any_case(rest_.substr(closing + 2), name))
      closing = rest_.find("</", closing + 2);
    never_closed_[which] = closing == nowhere;
    if (closing != nowhere && which < 2) out_ += rest_.substr(0, closing);
    return closing == nowhere || skip(closing);
  }

  std::string_view all_;
  std::string_view rest_;
  const WikiNamespaces& namespaces_;
  std::string out_;
  std::vector<Opening> open_;
  std::array<bool, enclosing_tags.size()> never_closed_{};
};

}  // namespace

int WikiNamespaces::of(std::string_view title) const {
  const std::size_t colon = title.substr(0, 80).find(':');
  if (colon == std::string_view::npos) return 0;
  std::string name = normalise(trim(title.substr(0, colon)));
  std::ranges::replace(name, '_', ' ');
  if (const auto found = numbers.find(name); found != numbers.end()) return found->second;
  if (is_listed(category_aliases, name)) return category;
  const std::string_view suffix = trim(title.substr(title.rfind('.') + 1));
  const bool names_media = !name.empty() && suffix.size() < 5 && is_listed(media_suffixes, normalise(suffix));
  return names_media || name == "file" || name == "image" ? file : 0;
}

bool is_wiki_redirect(std::string_view text) {
  const std::size_t link = text.substr(0, 64).find("[[");
  if (link == std::string_view::npos || link < 3 || text[0] != '#' || text[1] == ' ') return false;
  return trim(text.substr(0, link)).find_first_of(" \n") == std::string_view::npos;
}

std::string strip_wiki_markup(std::string_view markup, const WikiNamespaces& namespaces) {
  return Stripper(markup, namespaces).run();
}

}  // namespace infogeo
