#include "engine/io/text/wiki_links.hpp"

#include <algorithm>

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

std::string_view picture_caption(std::string_view parameters) {
  while (!parameters.empty()) {
    const std::size_t start = parameters.rfind('|') + 1;
    const std::string_view last = trim(parameters.substr(start));
    if (!is_picture_option(last)) return last;
    parameters = parameters.substr(0, std::max<std::size_t>(start, 1) - 1);
  }
  return {};
}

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

bool is_wiki_redirect(std::string_view text) {
  const std::size_t link = text.substr(0, 64).find("[[");
  if (link == std::string_view::npos || link < 3 || text[0] != '#' || text[1] == ' ') return false;
  return trim(text.substr(0, link)).find_first_of(" \n") == std::string_view::npos;
}

}  // namespace infogeo
