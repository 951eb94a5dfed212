#include "engine/corpus/open_input.hpp"

#include <fmt/format.h>

#include "kernels/core/error.hpp"

namespace infogeo {

OpenInput::OpenInput(std::string path, const ImportSettings& settings, int threads) : path_(std::move(path)) {
  std::string name = settings.format == "auto" && path_ != "-" ? format_by_name(path_) : settings.format;
  if (name == "auto") name.clear();
  if (name.empty() && !settings.reading.heading.empty()) name = "lines";
  if (name.empty() || format_named(name).read_lines != nullptr)
    lines_.emplace(path_, settings.reading.encoding_of(path_), threads);
  format_ = &format_named(name.empty() ? guess_format(*lines_) : name);
}

void OpenInput::require_format(const std::string& name) const {
  if (format_->name != name)
    throw InputError(
        fmt::format("{} looks like {}, but the inputs before it like {}\nGive {}, or import them apart.",
                    path_, format_->name, name, key("format")));
}

std::optional<SeekPoint> OpenInput::entry_after(Index byte) const {
  return format_->name == "wiki" && !is_from_wikiextractor(*lines_) ? lines_->entry_after(byte)
                                                                    : std::nullopt;
}

void OpenInput::read(Reading& reading) {
  reading.settings.require_used_by(format_->name);
  lines_ ? format_->read_lines(*lines_, reading) : format_->read_path(path_, reading);
}

}  // namespace infogeo
