#include "engine/corpus/formats/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

std::string plain_name(std::string_view name) { return std::string(trim(normalise(name.substr(0, 256)))); }

std::vector<std::string> asked_for(const std::string& list) {
  std::vector<std::string> names;
  for (const auto part : std::views::split(list, ','))
    names.emplace_back(trim(std::string_view(part.begin(), part.end())));
  return names;
}

class Chooser {
 public:
  Chooser(const std::vector<Column>& columns, const std::string& file) : columns_(columns), file_(file) {}

  /// Letter case counts only where it tells columns apart.
  std::optional<std::size_t> find(const std::string& name) const {
    std::vector<std::size_t> found;
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      if (plain_name(columns_[k].name) == plain_name(name)) found.push_back(k);
    }
    const std::size_t alike = found.size();
    if (alike > 1) std::erase_if(found, [&](std::size_t k) { return columns_[k].name != name; });
    if (alike > 0 && found.size() != 1)
      throw InputError(fmt::format("{} has several columns called '{}'\nRename all but one.", file_, name));
    return found.empty() ? std::nullopt : std::optional(found[0]);
  }

  std::size_t require(const std::string& name) const {
    if (const auto place = find(name)) return *place;
    throw InputError(fmt::format("{} has no column '{}'\nIt has {}.", file_, name, listed()));
  }

  std::size_t obvious_text(const FormatSettings& settings) const {
    const auto most_words_beside = [&](std::size_t place) {
      Index most = 0;
      for (std::size_t k = 0; k < columns_.size(); ++k)
        most = std::max(most, k == place ? 0 : columns_[k].words);
      return most;
    };
    if (columns_.size() == 1 && !find("id") && !find("label")) return 0;
    constexpr Index few = 12;  // a title or a date has words too, and the first text may be short
    if (const auto text = find("text"); text && 3 * columns_[*text].words + few >= most_words_beside(*text))
      return *text;
    std::vector<std::size_t> usual;
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      if (could_name_text(columns_[k].name, settings)) usual.push_back(k);
    }
    if (usual.size() == 1 && 2 * columns_[usual[0]].words + few >= most_words_beside(usual[0]))
      return usual[0];
    const std::size_t longest = std::ranges::max_element(columns_, {}, &Column::words) - columns_.begin();
    if (!columns_.empty() && columns_[longest].words > 3 * most_words_beside(longest)) return longest;
    throw InputError(fmt::format(
        "{} has no obvious column of text\nGive --text-column, with one or more of {}.", file_, listed()));
  }

 private:
  std::string listed() const {
    std::vector<std::string> names;
    for (const Column& column : columns_) {
      if (names.size() < 20) names.push_back("'" + excerpt(column.name) + "'");
    }
    return fmt::format("{}", fmt::join(names, ", "));
  }

  const std::vector<Column>& columns_;
  const std::string& file_;
};

}  // namespace

// In scripts without spaces, a word has about two characters of three bytes.
void Column::see(std::string_view value) {
  words += std::ranges::count(trim(value), ' ') +
           std::ranges::count_if(value, [](unsigned char c) { return c >= 0xE0; }) / 2;
}

bool could_name_text(std::string_view name, const FormatSettings& settings) {
  const std::string plain = plain_name(name);
  if (!settings.text_column.empty())
    return plain == plain_name(settings.text_column) ||
           std::ranges::count(asked_for(settings.text_column), plain, plain_name) > 0;
  const std::array usual = {"text",     "body",   "content",  "contents",  "abstract",
                            "article",  "review", "message",  "comment",   "description",
                            "document", "tweet",  "sentence", "full_text", "tokens"};
  return std::ranges::count(usual, plain) > 0;
}

ColumnChoice choose_columns(const std::vector<Column>& columns, const std::string& file, Reading& reading) {
  const FormatSettings& settings = reading.settings;
  const Chooser chooser(columns, file);
  ColumnChoice choice;
  if (settings.text_column.empty()) {
    choice.text = {chooser.obvious_text(settings)};
  } else if (const auto whole = chooser.find(settings.text_column)) {
    choice.text = {*whole};
  } else {
    for (const std::string& name : asked_for(settings.text_column))
      choice.text.push_back(chooser.require(name));
  }
  reading.remark = "the text is";
  for (const std::size_t place : choice.text)
    reading.remark += fmt::format(" '{}'", excerpt(columns[place].name));

  const std::array<std::vector<std::string>, note_names.size()> usual = {
      {{"id", "doc_id", "document_id", "_id"},
       {"title", "headline"},
       {"label", "category", "class", "target"}}};
  for (std::size_t note = 0; note < note_names.size(); ++note) {
    const std::string& given = settings.note_columns[note];
    std::optional<std::size_t>& place = choice.notes[note];
    if (!given.empty() && given != "none") place = chooser.require(given);
    for (const std::string& name : usual[note]) {
      if (given.empty() && !place) place = chooser.find(name);
    }
    // pandas and R give their row names no heading.
    if (given.empty() && !place && note == id_note && columns[0].name.empty() && choice.text[0] != 0)
      place = 0;
    if (place)
      reading.remark += fmt::format(", the {} '{}'", note_names[note], excerpt(columns[*place].name));
  }
  return choice;
}

}  // namespace infogeo
