
#include <fstream>

#include "drivers/commands/corpus/import.hpp"
#include "engine/io/checksum.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::drivers {
namespace {

namespace fs = std::filesystem;

/// Stands in a key for the line ends between the values of a repeated flag.
constexpr char between_values = '\x1F';

/// Flags that are off are left out if earlier checkpoints do not know them.
Attributes identifying_settings(const ImportSettings& settings) {
  Attributes attributes = recorded_settings(settings);
  if (!settings.snippets) attributes.erase("snippets");
  if (!settings.new_words) attributes.erase("new_words");
  return attributes;
}

}  // namespace

ImportIdentity::ImportIdentity(ImportSettings settings) : settings_(std::move(settings)) {
  std::packaged_task<Checksums(std::stop_token)> read([this](const std::stop_token& stop) {
    std::uint32_t crc = crc_of_files(files_of(settings_.inputs), stop);
    for (const std::string& input : settings_.inputs.paths) {
      if (!fs::is_directory(input)) continue;
      for (const fs::path file :
           files_under(input, settings_.inputs.options.files))  // their paths become ids
        crc = crc_of(file.lexically_relative(input).string(), crc);
    }
    std::vector<std::string> lists = word_lists_of(settings_);
    std::erase_if(lists, std::not_fn(can_be_read_again));
    return Checksums{crc, crc_of_files(lists, stop)};
  });
  checksums_ = read.get_future();
  reader_ = std::jthread(std::move(read));
}

std::string setting_lines(const Attributes& settings) {
  std::string lines;
  for (const auto& [name, value] : settings) {
    std::string text = to_text(value);
    std::ranges::replace(text, '\n', between_values);
    lines += fmt::format("{} = {}\n", name, text);
  }
  return lines;
}

std::string ImportIdentity::content_line() const {
  return fmt::format("\ncontent {:08x} {:08x}\n", checksums_.get().inputs, checksums_.get().word_lists);
}

/// What release 0.1.0 stored in place of the content line: a checksum of the files' sizes, and of their first
/// and last bytes.
std::string ImportIdentity::sampled_line() const {
  std::uint32_t crc = 0;
  Index files = 0;
  const auto add = [&](const std::string& path) {
    std::error_code missing;
    const std::uintmax_t size = fs::file_size(path, missing);
    crc = crc_of(std::to_string(size) + ' ', crc);
    if (missing || ++files > 1000) return;
    std::string bytes(std::min<std::uintmax_t>(size, files <= 16 ? 1U << 20U : 1U << 16U), '\0');
    std::ifstream file(path, std::ios::binary);
    for (const std::uintmax_t start : {std::uintmax_t{0}, size - bytes.size()}) {
      file.seekg(static_cast<std::streamoff>(start)).read(bytes.data(), std::ssize(bytes));
      crc = crc_of(bytes, crc);
    }
  };
  std::vector<std::string> inputs = settings_.inputs.paths;
  inputs.insert(inputs.end(), {path_if_file(settings_.vocabulary), path_if_file(settings_.like),
                               settings_.pruning.stop_words});
  for (const std::string& input : inputs) {
    if (!fs::is_directory(input)) {
      if (!fs::is_other(input)) add(input);
      continue;
    }
    for (const std::string& path : files_under(input, settings_.inputs.options.files)) {
      crc = crc_of(fs::path(path).lexically_relative(input).string(), crc);
      add(path);
    }
  }
  return fmt::format("\ninputs {:08x}\n", crc);
}

std::string ImportIdentity::checkpoint_key() const {
  return content_line() + setting_lines(identifying_settings(settings_));
}

void ImportIdentity::require_key(const std::string& stored, const std::string& file) const {
  const auto refuse = [&](const std::string& difference, std::string_view advice) {
    throw input_error("cannot resume {}: {}\n{}, or remove that file.", file, difference, advice);
  };
  const Attributes before = settings_in_key(stored);
  const Attributes now = settings_in_key(setting_lines(identifying_settings(settings_)));
  for (const auto& [one, other, verb] :
       {std::tuple(&before, &now, "was"), std::tuple(&now, &before, "is now")}) {
    for (const auto& [name, value] : *one) {
      if (!other->contains(name) || other->at(name) != value)
        refuse(fmt::format("there {} the setting {} = {}", verb, name, to_text(value)),
               "Keep the first run's settings");
    }
  }
  if (settings_.accepts_changes) return;
  if (!stored.starts_with(stored.starts_with("\ninputs ") ? sampled_line() : content_line()))
    refuse("the inputs have other content",
           fmt::format("If they have changed only beyond what was read, add {}. Otherwise restore them",
                       infogeo::key("accept-changes")));
}

Attributes ImportIdentity::attributes() const {
  return {{"input_checksum", checksums_.get().inputs}, {"word_list_checksum", checksums_.get().word_lists}};
}

bool ImportIdentity::has_made(const Attributes& corpus) const {
  const auto has = [&](const std::string& name, const Value& value) {
    return corpus.contains(name) && corpus.at(name) == value;
  };
  if (corpus.contains("import_key"))
    return has("import_key", Index{crc_of(sampled_line() + setting_lines(identifying_settings(settings_)))});
  const Attributes defaults = recorded_settings(ImportSettings());
  for (const auto& [name, value] : recorded_settings(settings_)) {
    if (!has(name, value) && !(defaults.contains(name) && defaults.at(name) == value)) return false;
  }
  return has("input_checksum", checksums_.get().inputs) &&
         (word_lists_of(settings_).empty() || has("word_list_checksum", checksums_.get().word_lists));
}

Attributes settings_in_key(const std::string& checkpoint_key) {
  Attributes settings;
  for (std::string& line : split_at(checkpoint_key, '\n')) {
    std::ranges::replace(line, between_values, '\n');
    if (const std::size_t equals = line.find(" = "); equals != std::string::npos)
      settings.emplace(line.substr(0, equals), line.substr(equals + 3));
  }
  return settings;
}

}  // namespace infogeo::drivers
