#include "engine/corpus/import_inputs.hpp"

#include <fmt/format.h>

#include "engine/io/input_path.hpp"
#include "engine/io/text/word_lists.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

namespace fs = std::filesystem;

bool is_on_disk(const std::string& path) {
  std::error_code ignored;
  return path != "-" && fs::exists(path, ignored);
}

bool can_be_read_again(const std::string& input) {
  std::error_code ignored;
  return input != "-" && !fs::is_other(input, ignored);
}

void open_folders(ImportSettings& settings, int threads) {
  std::vector<std::string> inputs;
  for (const std::string& input : settings.inputs) {
    if (input == "-" || format_by_name(input) != "folder") {
      if (input != "-" && !names_dictd(input)) require_readable_file(input);
      inputs.push_back(input);
      continue;
    }
    const std::vector<std::string> files = files_under(input, settings.reading.files);
    bool has_shards = settings.format != "auto" && settings.format != "folder";
    if (settings.format == "auto") {
      has_shards =
          std::ranges::all_of(files, [](const std::string& file) { return !format_by_name(file).empty(); });
      const std::string head(
          LineReader(files[0], settings.reading.encoding_of(files[0])).head().substr(0, 1024));
      has_shards = has_shards || trim(head).starts_with("{\"") || starts_as_wiki(head);
    }
    if (!has_shards) require_plain_texts(files, settings.reading, threads);
    has_shards ? inputs.insert(inputs.end(), files.begin(), files.end()) : inputs.insert(inputs.end(), input);
  }
  settings.inputs = std::move(inputs);
}

std::vector<std::string> files_of(const std::vector<std::string>& inputs, const FolderFilter& filter) {
  std::vector<std::string> files;
  for (const std::string& input : inputs) {
    const std::string format = format_by_name(input);
    if (format == "folder") std::ranges::copy(files_under(input, filter), std::back_inserter(files));
    if (format == "dictd") std::ranges::copy(dictd_files(input), std::back_inserter(files));
    if (format != "folder" && format != "dictd") files.push_back(input);
  }
  return files;
}

std::vector<std::string> word_lists_of(const ImportSettings& settings) {
  std::vector<std::string> files = split_at(settings.pruning.stop_words, '\n');
  files.insert(files.end(), {settings.vocabulary, settings.like});
  std::erase_if(files, [](const std::string& file) { return !is_on_disk(file); });
  return files;
}

std::string declared_language(const ImportSettings& settings) {
  const std::string& input = settings.inputs[0];
  if (!fs::is_regular_file(input) || !format_by_name(input).empty()) return "";
  const LineReader lines(input, settings.reading.encoding_of(input));
  const std::string_view head = lines.head().substr(0, 1024);
  constexpr std::string_view key = "xml:lang=\"";
  if (!starts_as_wiki(head) || head.find(key) == std::string_view::npos) return "";
  const std::string_view rest = head.substr(head.find(key) + key.size());
  return std::string(rest.substr(0, rest.find_first_of("\"-")));
}

void find_vocabulary(ImportSettings& settings, const Runtime& runtime) {
  if (!settings.vocabulary.empty()) return;
  const auto beside = [&](fs::path path) {
    if (path.extension() != suffix_under_compression(path) && !suffix_under_compression(path).empty() &&
        !is_on_disk(path.string() + ".vocab"))
      path.replace_extension();
    const std::string format = settings.format == "auto" ? format_by_name(path) : settings.format;
    const std::string words = path.string() + ".vocab";
    return std::ranges::count(std::array{"ldac", "mm", "uci", "npz"}, format) > 0 && is_on_disk(words) ? words
                                                                                                       : "";
  };
  for (const std::string& input : settings.inputs) {
    const std::string words = beside(input);
    if (words.empty()) continue;
    if (settings.vocabulary.empty()) settings.vocabulary = words;
    if (read_vocabulary(words, settings.reading.table.encoding) !=
        read_vocabulary(settings.vocabulary, settings.reading.table.encoding))
      throw InputError(fmt::format("{} and {} differ\nImport their counts apart, with {}.",
                                   settings.vocabulary, words, key("like")));
  }
  if (!settings.vocabulary.empty())
    runtime.note(fmt::format("the words are those of {}", settings.vocabulary));
}

}  // namespace infogeo
