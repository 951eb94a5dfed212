
#include "drivers/commands/corpus/import.hpp"
#include "engine/corpus/text/word_lists.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"
#include "engine/runtime/shared_input.hpp"

namespace infogeo::drivers {

namespace fs = std::filesystem;

void take_sources(ImportSettings& settings, const Ranks& ranks) {
  ImportInputs& inputs = settings.inputs;
  const Source& first = settings.sources.at(0);
  if (settings.sources.size() > 1 || !first.is_memory()) {
    for (const Source& source : settings.sources) inputs.paths.push_back(source.path());
    return;
  }
  inputs.texts = *first.memory<MemoryTexts>("a path, or a list of texts");
  inputs.paths = {first.label()};
  require_same_on_all_ranks(ranks, first);
  if (!has_token_lists(inputs)) return;
  if (settings.words.tokens.value_or(TokenRule::spaces) != TokenRule::spaces)
    throw input_error("the tokens of {} are taken as they are\nLeave {} out.", first, key("tokens"));
  if (settings.like.empty()) settings.words.tokens = TokenRule::spaces;
}

bool is_on_disk(const std::string& path) {
  std::error_code ignored;
  return path != "-" && fs::exists(path, ignored);
}

bool can_be_read_again(const std::string& input) {
  std::error_code ignored;
  return input != "-" && !fs::is_other(input, ignored);
}

void open_folders(ImportInputs& inputs, int threads) {
  std::vector<std::string> paths;
  for (const std::string& input : inputs.paths) {
    if (input == "-" || format_by_name(input) != Format::folder) {
      if (input != "-" && !names_dictd(input)) require_readable_file(input);
      paths.push_back(input);
      continue;
    }
    const std::vector<std::string> files = files_under(input, inputs.options.files);
    bool has_shards = inputs.format != Format::folder;
    if (inputs.format == Format::automatic) {
      has_shards = std::ranges::none_of(
          files, [](const std::string& file) { return format_by_name(file) == Format::automatic; });
      const std::string head(
          LineReader(files[0], inputs.options.encoding_of(files[0])).head().substr(0, 1024));
      has_shards = has_shards || trim(head).starts_with("{\"") || starts_as_wiki(head);
    }
    if (!has_shards) require_plain_texts(files, inputs.options, threads);
    has_shards ? paths.insert(paths.end(), files.begin(), files.end()) : paths.insert(paths.end(), input);
  }
  inputs.paths = std::move(paths);
}

std::vector<std::string> files_of(const ImportInputs& inputs) {
  if (inputs.texts) return {};
  std::vector<std::string> files;
  for (const std::string& input : inputs.paths) {
    const Format format = format_by_name(input);
    if (format == Format::folder)
      std::ranges::copy(files_under(input, inputs.options.files), std::back_inserter(files));
    if (format == Format::dictd) std::ranges::copy(dictd_files(input), std::back_inserter(files));
    if (format != Format::folder && format != Format::dictd) files.push_back(input);
  }
  return files;
}

std::vector<std::string> word_lists_of(const ImportSettings& settings) {
  std::vector<std::string> files = split_at(settings.pruning.stop_words, '\n');
  files.insert(files.end(), {path_if_file(settings.vocabulary), path_if_file(settings.like)});
  std::erase_if(files, [](const std::string& file) { return !is_on_disk(file); });
  return files;
}

std::string declared_language(const ImportInputs& inputs) {
  const std::string& input = inputs.paths[0];
  if (inputs.texts || !fs::is_regular_file(input) || format_by_name(input) != Format::automatic) return "";
  const LineReader lines(input, inputs.options.encoding_of(input));
  const std::string_view head = lines.head().substr(0, 1024);
  constexpr std::string_view attribute = "xml:lang=\"";
  if (!starts_as_wiki(head) || head.find(attribute) == std::string_view::npos) return "";
  const std::string_view rest = head.substr(head.find(attribute) + attribute.size());
  return std::string(rest.substr(0, rest.find_first_of("\"-")));
}

void find_vocabulary(ImportSettings& settings, const Runtime& runtime) {
  if (!settings.vocabulary.empty()) return;
  const auto beside = [&](fs::path path) {
    if (path.extension() != suffix_under_compression(path) && !suffix_under_compression(path).empty() &&
        !is_on_disk(path.string() + ".vocab"))
      path.replace_extension();
    const Format format =
        settings.inputs.format == Format::automatic ? format_by_name(path) : settings.inputs.format;
    const std::string words = path.string() + ".vocab";
    return std::ranges::count(std::array{Format::ldac, Format::mm, Format::uci, Format::npz}, format) > 0 &&
                   is_on_disk(words)
               ? words
               : "";
  };
  for (const std::string& input : settings.inputs.paths) {
    const std::string words = beside(input);
    if (words.empty()) continue;
    if (settings.vocabulary.empty()) settings.vocabulary = words;
    if (read_vocabulary(words, settings.inputs.options.table.encoding) !=
        read_vocabulary(settings.vocabulary.path(), settings.inputs.options.table.encoding))
      throw input_error("{} and {} differ\nImport their counts apart, with {}.", settings.vocabulary, words,
                        key("like"));
  }
  if (!settings.vocabulary.empty())
    runtime.note(fmt::format("the words are those of {}", settings.vocabulary));
}

}  // namespace infogeo::drivers
