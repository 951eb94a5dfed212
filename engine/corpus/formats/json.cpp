// A JSON object for each document: one a line, spread over lines, or in an array.

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "engine/corpus/formats/columns.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

using nlohmann::json;

json parse_object(std::string_view record) {
  try {
    return json::parse(record);
  } catch (const json::exception& error) {
    std::string_view reason = error.what();
    reason = reason.substr(0, reason.find("; last read")).substr(0, 200);
    if (const std::size_t dash = reason.find(" - "); dash != std::string_view::npos)
      reason.remove_prefix(dash + 3);
    throw InputError(fmt::format("the object that starts here is not valid JSON: {}", reason));
  }
}

/// A key, or keys joined by a point. Null if there is none.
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

/// As in {"text": ["a b", "c d"], "label": [0, 1]}.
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
  throw InputError(
      fmt::format("{} seems to hold columns, not records\nWrite an object for each document, as pandas does "
                  "with to_json(orient=\"records\").",
                  file));
}

RecordParser parser_like(const json& first, const std::string& file, Reading& reading) {
  std::vector<Column> columns;
  const auto add = [&](std::string name, const json& value) {
    if (columns.size() == 4096) return;
    columns.push_back({std::move(name)});
    columns.back().see(text_of(value, " ").value_or(""));
  };
  for (const auto& outer : first.items()) {
    if (!outer.value().is_object()) add(outer.key(), outer.value());
    if (!outer.value().is_object()) continue;
    if (outer.value().contains("0") && outer.value().contains("1")) refuse_columns(file);
    for (const auto& inner : outer.value().items()) add(outer.key() + "." + inner.key(), inner.value());
  }
  if (reading.settings.text_column.empty() && has_only_lists_of_texts(first)) refuse_columns(file);
  ColumnChoice choice = choose_columns(columns, file, reading);
  return [columns = std::move(columns), choice = std::move(choice)](std::string_view record,
                                                                    DocumentBuilder& document) {
    const json object = parse_object(record);
    const auto text_at = [&](std::size_t place, bool is_text) {
      const json* value = value_at(object, columns[place].name);
      if (value == nullptr && !is_text) return std::string();
      std::optional<std::string> text =
          value == nullptr ? std::nullopt : text_of(*value, is_text ? " " : ",");
      if (!text)
        throw InputError(fmt::format("the object has no text under '{}'\nEach needs one, or null.",
                                     excerpt(columns[place].name)));
      return std::move(*text);
    };
    for (const std::size_t place : choice.text) document.add_text(text_at(place, true));
    for (std::size_t note = 0; note < note_names.size(); ++note) {
      if (choice.notes[note]) document.note(note, text_at(*choice.notes[note], false));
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
      if (depth_ == 0 && first_in_array_ == in_array_) reading_.between_records(lines_);
    }
    if (depth_ > 0) lines_.fail("the object that starts here is never closed", start_);
    if (in_array_) lines_.fail("the array is never closed\nThe file is cut short.");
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
    bool moved = false;
    if (!first_in_array_) {
      first_in_array_ = in_array_;
      json first;
      try {
        first = parse_object(object_);
      } catch (const InputError& error) {
        lines_.fail(error.what(), start_);
      }
      reading_.intake.begin(lines_.name(), parser_like(first, lines_.name(), reading_));
      reading_.skip_what_is_read(lines_);
      moved = reading_.resume_from.line > 0;
    }
    if (!moved) reading_.intake.add(object_, start_);
    object_.clear();
    return !moved;
  }

  LineReader& lines_;
  Reading& reading_;
  std::string object_;
  Index start_ = 0;
  Index depth_ = 0;
  bool in_array_ = false;
  std::optional<bool> first_in_array_;
};

}  // namespace

void read_json(LineReader& lines, Reading& reading) { ObjectCutter(lines, reading).run(); }

}  // namespace infogeo
