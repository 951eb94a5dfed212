#include "engine/corpus/formats/columns.hpp"

#include "engine/io/errors.hpp"
#include "engine/io/table/cell.hpp"

namespace infogeo {
namespace {

std::vector<std::string> column_names(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

class Chooser : public Headings {
 public:
  Chooser(const std::vector<Column>& columns, const std::string& file)
      : Headings(file, column_names(columns)), columns_(columns), file_(file) {}

  std::size_t obvious_text(const FormatOptions& options) const {
    // A column that is kept is neither the text nor its rival.
    std::vector<bool> is_kept(columns_.size());
    for (const std::string& name : options.kept_columns()) {
      if (const auto place = find(name)) is_kept[*place] = true;
    }
    const auto words_in = [&](std::size_t place) { return is_kept[place] ? 0 : columns_[place].words; };
    const auto most_words_beside = [&](std::size_t place) {
      Index most = 0;
      for (std::size_t k = 0; k < columns_.size(); ++k) most = std::max(most, k == place ? 0 : words_in(k));
      return most;
    };
    if (columns_.size() == 1 && !is_kept[0] && !find("id") && !find("label")) return 0;
    constexpr Index few = 12;  // a title or a date has words too, and the first text may be short
    if (const auto text = find("text");
        text && !is_kept[*text] && 3 * columns_[*text].words + few >= most_words_beside(*text))
      return *text;
    std::vector<std::size_t> usual;
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      if (!is_kept[k] && could_name_text(columns_[k].name, options)) usual.push_back(k);
    }
    if (usual.size() == 1 && 2 * columns_[usual[0]].words + few >= most_words_beside(usual[0]))
      return usual[0];
    std::size_t longest = 0;
    for (std::size_t k = 1; k < columns_.size(); ++k) longest = words_in(k) > words_in(longest) ? k : longest;
    // Row names beside numbers are a table of counts.
    if (!columns_.empty() && !columns_[longest].name.empty() &&
        words_in(longest) > 3 * most_words_beside(longest))
      return longest;
    throw input_error("{} has no obvious column of text\nGive {}, with one or more of {}.", file_,
                      key("text-column"), listed());
  }

 private:
  const std::vector<Column>& columns_;
  const std::string& file_;
};

}  // namespace

// In scripts without spaces, a word has about two characters of three bytes.
void Column::see(std::string_view value) {
  words += std::ranges::count(trim(value), ' ') +
           std::ranges::count_if(value, [](unsigned char c) { return c >= 0xE0; }) / 2;
}

bool could_name_text(std::string_view name, const FormatOptions& options) {
  const std::string plain = folded(name);
  if (!options.text_column.empty())
    return plain == folded(options.text_column) ||
           std::ranges::count(listed_names(options.text_column), plain, folded) > 0;
  const std::array usual = {"text",     "body",   "content",  "contents",  "abstract",
                            "article",  "review", "message",  "comment",   "description",
                            "document", "tweet",  "sentence", "full_text", "tokens"};
  return std::ranges::count(usual, plain) > 0;
}

std::vector<std::string> names_for_note(std::size_t note, const FormatOptions& options) {
  if (note == snippet_note) return {};
  if (note >= first_kept_note) return {options.kept_columns()[note - first_kept_note]};
  const std::array<std::vector<std::string>, note_names.size()> usual = {
      {{"id", "doc_id", "document_id", "_id"},
       {"title", "headline"},
       {"label", "category", "class", "target"}}};
  const std::string& given = options.note_columns[note];
  if (given == "none") return {};
  return given.empty() ? usual[note] : std::vector{given};
}

ColumnChoice choose_columns(const std::vector<Column>& columns, const std::string& file, Reading& reading,
                            bool may_come_later) {
  const FormatOptions& options = reading.options;
  const Chooser chooser(columns, file);
  ColumnChoice choice;
  choice.notes.resize(options.keep_column.empty() ? note_names.size() : std::size_t{first_kept_note});
  for (const std::string& name : options.kept_columns())
    choice.notes.emplace_back(may_come_later ? chooser.find(name) : chooser.require(name));
  if (options.text_column.empty()) {
    choice.text = {chooser.obvious_text(options)};
  } else if (const auto whole = chooser.find(options.text_column)) {
    choice.text = {static_cast<std::size_t>(*whole)};
  } else {
    for (const std::string& name : listed_names(options.text_column))
      choice.text.push_back(chooser.require(name));
  }
  reading.remark = "the text is";
  for (const std::size_t place : choice.text)
    reading.remark += fmt::format(" '{}'", excerpt(columns[place].name));

  for (std::size_t note = 0; note < note_names.size(); ++note) {
    const std::string& given = options.note_columns[note];
    std::optional<std::size_t>& place = choice.notes[note];
    for (const std::string& name : names_for_note(note, options)) {
      if (!place) place = given.empty() || may_come_later ? chooser.find(name) : chooser.require(name);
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
