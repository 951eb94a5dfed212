// A document a file. Its path is its id, and the first folder of that its label.

#include <fmt/format.h>
#include <fnmatch.h>

#include "engine/io/corpus/formats/formats.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

namespace {

/// An import may write into the folder that it reads, and counts have their words beside them.
bool is_of_ours(const std::string& name) {
  return std::ranges::any_of(std::array{".h5", ".partial", ".vocab", ".documents.csv"},
                             [&](const char* end) { return name.ends_with(end); });
}

}  // namespace

std::vector<std::string> files_under(const std::string& folder, const std::string& match) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
         entry != end(entry); ++entry) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || name.starts_with("~$") || name == "__MACOSX" || name == "Thumbs.db" ||
          name == "desktop.ini") {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory() && !is_of_ours(name) &&
                 (match.empty() || fnmatch(match.c_str(), name.c_str(), FNM_CASEFOLD) == 0)) {
        if (!entry->is_regular_file())
          throw InputError(fmt::format("{} is not a file, or a link to none", entry->path().string()));
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("cannot read the folder {}: {}", folder, error.code().message()));
  }
  if (files.empty())
    throw InputError(
        fmt::format("the folder {} has no files{}", folder, match.empty() ? "" : " that match " + match));
  std::ranges::sort(files);
  return files;
}

void read_folder(const std::string& path, Reading& reading) {
  const std::vector<std::string> files = files_under(path, reading.settings.match);
  reading.intake.begin(path, parse_plain_text);
  std::string text;
  for (Index k = reading.resume_from.line; k < std::ssize(files); ++k) {
    const std::string suffix = suffix_under_compression(files[k]);
    const std::array others = {".pdf", ".rtf", ".html", ".htm", ".xml", ".csv", ".tsv", ".json", ".jsonl"};
    if (reading.settings.match.empty() && std::ranges::count(others, suffix) > 0)
      throw InputError(
          fmt::format("{} is not plain text\nChoose the documents, as in --match '*.txt'.", files[k]));
    LineReader lines(files[k], reading.settings.encoding);
    text.clear();
    while (const auto line = lines.next()) {
      text.append(*line) += '\n';
      if (std::ssize(text) > LineReader::longest_line) lines.fail("the document is longer than 256 MiB");
    }
    const std::string id = as_utf8(std::filesystem::path(files[k]).lexically_relative(path).string());
    const std::size_t slash = id.find('/');
    reading.intake.add(text, 0,
                       {id, "", std::string_view(id).substr(0, slash == std::string::npos ? 0 : slash)});
    if (reading.must_pause()) reading.pause({k + 1});
  }
}

}  // namespace infogeo
