#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "engine/corpus/formats/formats.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {
namespace {

std::string shared_name(const std::string& path) {
  for (const std::string_view suffix : {".index", ".dict.dz", ".dict"}) {
    if (path.ends_with(suffix)) return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

std::size_t parse_base64(std::string_view field, const LineReader& index) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (field.empty() || field.size() > 10 || field.find_first_not_of(digits) != std::string_view::npos) {
    index.fail("expected a headword, an offset and a length in base 64, separated by tabs");
  }
  std::size_t number = 0;
  for (const char digit : field) number = 64 * number + digits.find(digit);
  return number;
}

struct DictionaryEntry {
  std::string headword;
  bool describes_database = false;
};

}  // namespace

bool names_dictd(const std::string& path) {
  const std::string name = shared_name(path);
  if (name == path) return !exists(path) && exists(name + ".index");
  return !path.ends_with(".dict") || exists(name + ".index");
}

std::array<std::string, 2> dictd_files(const std::string& path) {
  const std::string name = shared_name(path);
  return {name + ".index",
          path.ends_with(".dz") || !exists(name + ".dict") ? name + ".dict.dz" : name + ".dict"};
}

void read_dictd(const std::string& path, Reading& reading) {
  const std::string encoding = reading.settings.encoding_of(path);
  LineReader index(dictd_files(path)[0], encoding);
  ByteSource source(dictd_files(path)[1]);
  std::string text;
  while (source.append_to(text)) {
  }

  std::map<std::pair<std::size_t, std::size_t>, DictionaryEntry> entries;  // by offset and length
  while (auto line = index.next()) {
    if (trim(*line).empty()) continue;
    const std::string_view headword = line->substr(0, line->find('\t'));
    line->remove_prefix(headword.size());
    const std::size_t offset = parse_base64(take_field(*line), index);
    const std::size_t length = parse_base64(take_field(*line), index);
    if (offset + length > text.size()) {
      index.fail(fmt::format("the entry ends at byte {}, but {} has {} bytes", offset + length, source.name(),
                             text.size()));
    }
    DictionaryEntry& entry = entries[{offset, length}];
    if (entry.headword.empty()) entry.headword = headword;
    entry.describes_database |= headword.starts_with("00-database") || headword.starts_with("00database");
  }
  const auto starts_a_line = [&](const auto& entry) {
    return entry.first.first == 0 || text[entry.first.first - 1] == '\n';
  };
  if (2 * std::ranges::count_if(entries, starts_a_line) < std::ssize(entries)) {
    throw InputError(fmt::format("{} is not the index of {}: most of its entries start inside a line",
                                 index.name(), source.name()));
  }
  reading.intake.begin(source.name(), parse_plain_text);
  Decoder decoder(encoding);
  std::string decoded;
  for (const auto& [place, entry] : entries) {
    if (entry.describes_database) continue;
    decoded.clear();
    decoder.decode(std::string_view(text).substr(place.first, place.second), true, decoded);
    if (!is_utf8(decoded))
      throw InputError(
          fmt::format("{}: the entry '{}' is not valid {}\nName its encoding, as in {} windows-1252.",
                      source.name(), excerpt(entry.headword), encoding, key("encoding")));
    reading.intake.add(decoded, 0, {entry.headword});
    reading.must_pause();
  }
}

}  // namespace infogeo
