#include "engine/corpus/formats/formats.hpp"

#include "engine/io/errors.hpp"

namespace infogeo {

FormatReader reader_of(Format format) {
  switch (format) {
    case Format::lines:
      return {true, read_plain_lines};
    case Format::jsonl:
      return {true, read_json};
    case Format::csv:
      return {true, read_csv};
    case Format::folder:
      return {true, nullptr, read_folder};
    case Format::wiki:
      return {true, read_wiki};
    case Format::dictd:
      return {false, nullptr, read_dictd};
    case Format::mallet:
      return {true, read_mallet};
    case Format::low:
      return {true, read_low};
    case Format::ldac:
      return {true, read_ldac};
    case Format::svmlight:
      return {true, read_svmlight};
    case Format::vw:
      return {true, read_vowpal_wabbit};
    case Format::uci:
      return {false, read_uci};
    case Format::mm:
      return {false, read_matrix_market};
    case Format::npz:
      return {false, nullptr, read_scipy};
    case Format::h5ad:
      return {false, nullptr, read_h5ad};
    case Format::automatic:
      break;
  }
  throw Error("the format of an input is not known");
}

std::vector<std::string> FormatOptions::kept_columns() const {
  std::vector<std::string> names;
  for (std::string& name : split_at(keep_column, '\n')) {
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

void FormatOptions::require_used_by(Format format) const {
  using enum Format;
  const auto require = [&](bool given, const std::string& flag, std::initializer_list<Format> users) {
    if (given && std::ranges::count(users, format) == 0)
      throw input_error("{} does not go with the format {}\nLeave it out, or give {}.", key(flag), format,
                        key("format"));
  };
  require(!text_column.empty(), "text-column", {csv, jsonl});
  for (std::size_t note = 0; note < note_names.size(); ++note)
    require(!note_columns[note].empty(), fmt::format("{}-column", note_names[note]), {csv, jsonl, h5ad});
  require(!keep_column.empty(), "keep-column", {csv, jsonl, h5ad});
  require(table.no_header != "false", "no-header", {csv});
  require(!table.header.empty(), "header", {csv});
  require(!table.separator.empty(), "separator", {csv});
  require(!table.skip_lines.empty(), "skip-lines", {csv});
  require(no_quotes, "no-quotes", {csv});
  require(!heading.empty(), "heading", {lines});
  require(keep_markup, "keep-markup", {wiki});
  require(first_id.has_value(), "first-id", {ldac, svmlight, vw});
  require(transpose, "transpose", {mm, npz, h5ad});
  require(!layer.empty(), "layer", {h5ad});
}

OpenInput::OpenInput(std::string path, const ImportInputs& inputs, int threads)
    : path_(std::move(path)), texts_(inputs.texts), format_(inputs.format) {
  if (texts_ && format_ == Format::automatic) format_ = Format::lines;
  if (texts_) return;
  if (format_ == Format::automatic && path_ != "-") format_ = format_by_name(path_);
  if (format_ == Format::automatic && !inputs.options.heading.empty()) format_ = Format::lines;
  if (format_ == Format::automatic || reader_of(format_).read_lines != nullptr)
    lines_.emplace(path_, inputs.options.encoding_of(path_), threads);
  if (format_ == Format::automatic) format_ = guess_format(*lines_);
}

void OpenInput::require_format(Format expected) const {
  if (format_ != expected)
    throw input_error("{} looks like {}, but the inputs before it like {}\nGive {}, or import them apart.",
                      path_, format_, expected, key("format"));
}

std::optional<SeekPoint> OpenInput::entry_after(Index byte) const {
  return format_ == Format::wiki && !is_from_wikiextractor(*lines_) ? lines_->entry_after(byte)
                                                                    : std::nullopt;
}

void OpenInput::read(Reading& reading) {
  reading.options.require_used_by(format_);
  if (texts_) return read_memory_texts(*texts_, path_, format_, reading);
  const FormatReader reader = reader_of(format_);
  lines_ ? reader.read_lines(*lines_, reading) : reader.read_path(path_, reading);
}

}  // namespace infogeo
