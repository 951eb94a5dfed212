// A JSON object for each document: one a line, spread over lines, or in an array.

#include <atomic>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/corpus/formats/columns.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/table/cell.hpp"

namespace infogeo {
namespace {

/// The text of a JSON object, and the line on which it starts.
struct JsonRecord {
  std::string text;
  Index line = 0;
};

/// Which notes some record has had, and for messages the keys of the first records.
struct NotesSeen {
  std::vector<std::atomic<bool>> notes;
  std::string keys;
};

using nlohmann::json;

/// Python's json also writes NaN, Infinity and half of a surrogate pair. They become null and U+FFFD.
std::string without_pythons_liberties(std::string_view rest) {
  const auto half_at = [&](std::size_t at) {  // 0xD800 for a pair's first half, 0xDC00 for its second
    unsigned unit = 0;
    if (rest.size() >= at + 6 && rest.substr(at, 2) == "\\u")
      std::from_chars(&rest[at + 2], &rest[at] + 6, unit, 16);
    return unit & 0xFC00U;
  };
  std::string strict;
  const auto put = [&](std::size_t length, std::string_view instead = {}) {
    strict += instead.empty() ? rest.substr(0, length) : instead;
    rest.remove_prefix(std::min(length, rest.size()));
  };
  for (bool in_string = false; !rest.empty();) {
    if (half_at(0) == 0xD800 && half_at(6) == 0xDC00) {
      put(12);
    } else if (half_at(0) == 0xD800 || half_at(0) == 0xDC00) {
      put(6, "\\uFFFD");
    } else if (!in_string &&
               (rest.starts_with("NaN") || rest.starts_with("Infinity") || rest.starts_with("-Infinity"))) {
      put(rest.find_first_not_of("-NaInfity"), "null");
    } else {
      in_string ^= rest[0] == '"';
      put(rest[0] == '\\' ? 2 : 1);
    }
  }
  return strict;
}

json parse_object(std::string_view record) {
  if (json object = json::parse(record, nullptr, false); !object.is_discarded()) return object;
  try {
    return json::parse(without_pythons_liberties(record));
  } catch (const json::exception& error) {
    std::string_view reason = error.what();
    reason = reason.substr(0, reason.find("; last read")).substr(0, 200);
    if (const std::size_t dash = reason.find(" - "); dash != std::string_view::npos)
      reason.remove_prefix(dash + 3);
    throw input_error("the object that starts here is not valid JSON: {}", reason);
  }
}

/// The value under a key, or under two keys joined by a point. Null if there is none.
const json* value_at(const json& object, const std::string& name) {
  if (const auto found = object.find(name); found != object.end()) return &*found;
  const std::size_t point = name.find('.');
  const auto outer = point == std::string::npos ? object.end() : object.find(name.substr(0, point));
  if (outer == object.end()) return nullptr;
  const auto inner = outer->find(name.substr(point + 1));
  return inner == outer->end() ? nullptr : &*inner;
}

/// A list's items are joined.
std::optional<std::string> text_of(const json& value, const char* separator) {
  const auto of_item = [](const json& item) {
    if (item.is_number_float()) return fmt::format("{}", item.get<double>());  // 1.0 is the label 1
    return item.is_string() ? item.get<std::string>() : item.dump();
  };
  if (value.is_null()) return "";
  if (value.is_primitive()) return of_item(value);
  if (value.is_object()) return std::nullopt;
  std::string text;
  for (const json& item : value) {
    if (item.is_structured()) return std::nullopt;
    text.append(text.empty() ? "" : separator).append(item.is_null() ? "" : of_item(item));
  }
  return text;
}

/// Whether an object holds whole columns, as in {"text": ["a b", "c d"], "label": [0, 1]}.
bool has_only_lists_of_texts(const json& object) {
  Index sentences = 0;
  for (const json& list : object) {
    if (!list.is_array() || list.size() < 2) return false;
    for (const json& item : list)
      sentences += item.is_string() && item.get<std::string>().find(' ') != std::string::npos ? 1 : 0;
  }
  return sentences > 0;
}

[[noreturn]] void refuse_columns(const std::string& file) {
  throw input_error(
      "{} seems to hold columns, not records\nWrite an object for each document, as pandas does with "
      "to_json(orient=\"records\").",
      file);
}

/// The keys of all the records, in the order in which they first come.
std::vector<Column> keys_of(const std::vector<JsonRecord>& records, const LineReader& lines,
                            const FormatOptions& options) {
  std::vector<Column> columns;
  std::map<std::string, std::size_t> places;
  const auto add = [&](const std::string& name, const json& value) {
    if (!places.contains(name) && columns.size() == 4096) return;
    const auto [place, is_new] = places.emplace(name, columns.size());
    if (is_new) columns.push_back({name});
    columns[place->second].see(text_of(value, " ").value_or(""));
  };
  for (const JsonRecord& record : records) {
    json object;
    try {
      object = parse_object(record.text);
    } catch (const InputError& error) {
      lines.fail(error.message(), record.line);
    }
    const bool is_first = &record == records.data();
    for (const auto& outer : object.items()) {
      if (!outer.value().is_object()) add(outer.key(), outer.value());
      if (!outer.value().is_object()) continue;
      if (is_first && outer.value().contains("0") && outer.value().contains("1"))
        refuse_columns(lines.name());
      for (const auto& inner : outer.value().items()) add(outer.key() + "." + inner.key(), inner.value());
    }
    if (is_first && options.text_column.empty() && has_only_lists_of_texts(object))
      refuse_columns(lines.name());
  }
  return columns;
}

/// The value under the first of the names that the object has, in any letter case.
const json* value_under_any(const json& object, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const json* value = value_at(object, name)) return value;
    for (auto item = object.begin(); item != object.end(); ++item) {
      if (item.key().size() == name.size() && folded(item.key()) == folded(name)) return &*item;
    }
  }
  return nullptr;
}

/// Chooses the keys by a file's `first` records. A record may have notes that those lack.
RecordParser json_parser(const std::vector<JsonRecord>& first, const LineReader& lines, Reading& reading,
                         const std::shared_ptr<NotesSeen>& seen) {
  const std::vector<Column> columns = keys_of(first, lines, reading.options);
  const ColumnChoice choice = choose_columns(columns, lines.name(), reading, true);
  std::vector<std::string> text_keys;
  for (const std::size_t place : choice.text) text_keys.push_back(columns[place].name);
  std::vector<std::vector<std::string>> note_keys;
  for (const std::optional<std::size_t>& place : choice.notes)
    note_keys.push_back(place ? std::vector{columns[*place].name}
                              : names_for_note(note_keys.size(), reading.options));
  seen->notes = std::vector<std::atomic<bool>>(note_keys.size());
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  seen->keys = Headings(lines.name(), std::move(names)).listed();

  return [text_keys, note_keys, seen](std::string_view record, DocumentBuilder& document) {
    const json object = parse_object(record);
    for (const std::string& name : text_keys) {
      const json* value = value_at(object, name);
      const std::optional<std::string> text = value == nullptr ? std::nullopt : text_of(*value, " ");
      if (!text)
        throw input_error("the object has no text under '{}'\nEach needs one, or null.", excerpt(name));
      document.add_text(*text);
    }
    for (std::size_t note = 0; note < note_keys.size(); ++note) {
      const json* value = value_under_any(object, note_keys[note]);
      const std::optional<std::string> text = value == nullptr ? std::nullopt : text_of(*value, ",");
      if (!text && value != nullptr && note >= first_kept_note)
        throw input_error(
            "'{}' holds objects or lists, so it cannot be kept as a column\nName one value, as in meta.year.",
            excerpt(note_keys[note][0]));
      if (!text) continue;
      document.note(note, *text);
      if (!seen->notes[note]) seen->notes[note] = true;
    }
    return true;
  };
}

/// Finds where objects end, by their braces. The threads check the rest.
class ObjectCutter {
 public:
  ObjectCutter(LineReader& lines, Reading& reading) : lines_(lines), reading_(reading) {}

  void run() {
    while (const auto line = lines_.next()) {
      take(*line);
      // A resumed run knows only whether the first object was in an array.
      if (depth_ == 0 && has_begun_ && first_in_array_ == in_array_) reading_.between_records(lines_);
    }
    if (!has_begun_ && !first_.empty()) begin();
    if (depth_ > 0) lines_.fail("the object that starts here is never closed", start_);
    if (in_array_) lines_.fail("the array is never closed\nThe file is cut short.");
    require_named_notes();
  }

 private:
  std::size_t end_of_string(std::string_view line, std::size_t opening) const {
    for (std::size_t quote = line.find('"', opening + 1); quote != std::string_view::npos;
         quote = line.find('"', quote + 1)) {
      if ((quote - line.find_last_not_of('\\', quote - 1)) % 2 == 1) return quote;
    }
    lines_.fail("a string is not closed in its line");
  }

  void take(std::string_view line) {
    std::size_t first = 0;
    for (std::size_t at = 0; at < line.size(); ++at) {
      const char mark = line[at];
      if (depth_ == 0 && mark != '{') {
        if (mark == (in_array_ ? ']' : '[')) {
          in_array_ = !in_array_;
        } else if (mark != ',' && static_cast<unsigned char>(mark) > ' ') {
          lines_.fail(fmt::format("expected a JSON object, found '{}'", excerpt(line.substr(at))));
        }
      } else if (mark == '"') {
        at = end_of_string(line, at);
      } else if (mark == '{' && depth_++ == 0) {
        first = at;
        start_ = lines_.line_number();
      } else if (mark == '}' && --depth_ == 0) {
        object_ += line.substr(first, at + 1 - first);
        if (!end_object()) return;
      }
    }
    if (depth_ > 0) object_.append(line.substr(first)) += '\n';
    if (std::ssize(object_) > LineReader::longest_line)
      lines_.fail("the object that starts here is not closed within 256 MiB", start_);
  }

  /// Returns false if it has moved to another line.
  bool end_object() {
    if (!first_in_array_) first_in_array_ = in_array_;
    if (has_begun_) {
      reading_.intake.add(object_, start_);
      object_.clear();
      return true;
    }
    first_bytes_ += object_.size();
    first_.push_back({std::exchange(object_, {}), start_});
    return (first_.size() < 100 && first_bytes_ < 1U << 20U) || begin();
  }

  bool begin() {
    has_begun_ = true;
    reading_.intake.begin(lines_.name(), json_parser(first_, lines_, reading_, seen_));
    const Index done = reading_.resume_from.line;
    for (const JsonRecord& record : first_) {
      if (record.line > done) reading_.intake.add(record.text, record.line);
    }
    if (done < lines_.line_number()) return true;
    if (done > lines_.line_number()) in_array_ = *first_in_array_;
    reading_.skip_what_is_read(lines_);
    return false;
  }

  void require_named_notes() const {
    if (reading_.resume_from.line > 0) return;
    for (std::size_t note = 0; note < seen_->notes.size(); ++note) {
      const std::vector<std::string> names = names_for_note(note, reading_.options);
      if (names.empty() || (note < note_names.size() && reading_.options.note_columns[note].empty()))
        continue;
      reading_.intake.drain();
      if (!seen_->notes[note])
        throw input_error("{} has no column '{}'\nNo object has that key. The first ones have {}.",
                          lines_.name(), names[0], seen_->keys);
    }
  }

  LineReader& lines_;
  Reading& reading_;
  std::string object_;
  Index start_ = 0;
  Index depth_ = 0;
  bool in_array_ = false;
  std::optional<bool> first_in_array_;
  std::vector<JsonRecord> first_;  // which wait until the keys are chosen
  std::size_t first_bytes_ = 0;
  bool has_begun_ = false;
  std::shared_ptr<NotesSeen> seen_ = std::make_shared<NotesSeen>();
};

}  // namespace

void read_json(LineReader& lines, Reading& reading) { ObjectCutter(lines, reading).run(); }

}  // namespace infogeo
