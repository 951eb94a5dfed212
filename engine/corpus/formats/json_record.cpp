#include "engine/corpus/formats/json_record.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "engine/io/table/cell.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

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

/// The keys of all the records, in the order in which they first come.
std::vector<Column> keys_of(const std::vector<JsonRecord>& records, const LineReader& lines,
                            const FormatSettings& settings) {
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
    if (is_first && settings.text_column.empty() && has_only_lists_of_texts(object))
      refuse_columns(lines.name());
  }
  return columns;
}

/// Under the first of the names that it has, in any letter case.
const json* value_under_any(const json& object, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (const json* value = value_at(object, name)) return value;
    for (auto item = object.begin(); item != object.end(); ++item) {
      if (item.key().size() == name.size() && folded(item.key()) == folded(name)) return &*item;
    }
  }
  return nullptr;
}

}  // namespace

RecordParser json_parser(const std::vector<JsonRecord>& first, const LineReader& lines, Reading& reading,
                         const std::shared_ptr<NotesSeen>& seen) {
  const std::vector<Column> columns = keys_of(first, lines, reading.settings);
  const ColumnChoice choice = choose_columns(columns, lines.name(), reading, true);
  std::vector<std::string> text_keys;
  for (const std::size_t place : choice.text) text_keys.push_back(columns[place].name);
  std::array<std::vector<std::string>, note_names.size()> note_keys;
  for (std::size_t note = 0; note < note_names.size(); ++note)
    note_keys[note] = choice.notes[note] ? std::vector{columns[*choice.notes[note]].name}
                                         : names_for_note(note, reading.settings);

  return [text_keys, note_keys, seen](std::string_view record, DocumentBuilder& document) {
    const json object = parse_object(record);
    for (const std::string& key : text_keys) {
      const json* value = value_at(object, key);
      const std::optional<std::string> text = value == nullptr ? std::nullopt : text_of(*value, " ");
      if (!text)
        throw InputError(
            fmt::format("the object has no text under '{}'\nEach needs one, or null.", excerpt(key)));
      document.add_text(*text);
    }
    for (std::size_t note = 0; note < note_names.size(); ++note) {
      const json* value = value_under_any(object, note_keys[note]);
      const std::optional<std::string> text = value == nullptr ? std::nullopt : text_of(*value, ",");
      if (!text) continue;
      document.note(note, *text);
      if (!(*seen)[note]) (*seen)[note] = true;
    }
    return true;
  };
}

}  // namespace infogeo
