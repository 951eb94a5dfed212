// A document a file. Its path is its id, and the first folder of that its label.

#include <fmt/format.h>

#include "engine/corpus/formats/formats.hpp"
#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace infogeo {
namespace {

void read_whole_text(const std::string& file, const FormatSettings& settings, std::string& text) {
  LineReader lines(file, settings.encoding_of(file));
  text.clear();
  while (const auto line = lines.next()) {
    text.append(*line) += '\n';
    if (std::ssize(text) > LineReader::longest_line) lines.fail("the document is longer than 256 MiB");
  }
}

/// Empty if there is nothing wrong.
std::string fault_of_text(const std::string& file, const FormatSettings& settings) {
  constexpr std::array others = {".pdf", ".rtf", ".html", ".htm", ".xml", ".csv", ".tsv", ".json", ".jsonl"};
  if (settings.files.match.empty() && std::ranges::count(others, suffix_under_compression(file)) > 0)
    return file + " is not plain text";
  try {
    std::string text;
    read_whole_text(file, settings, text);
    return "";
  } catch (const InputError& error) {
    return error.message();
  }
}

}  // namespace

void require_plain_texts(const std::vector<std::string>& files, const FormatSettings& settings, int threads) {
  std::vector<std::string> faults(files.size());
  parallel_for(threads, std::ssize(files), 16, [&](Index first, Index last, int /*thread*/) {
    for (Index k = first; k < last; ++k) faults[k] = fault_of_text(files[k], settings);
  });
  std::erase(faults, "");
  if (faults.empty()) return;
  constexpr std::size_t most_listed = 10;
  std::string message = faults[0];
  for (std::size_t k = 1; k < std::min(faults.size(), most_listed); ++k)
    message += "\nAlso " + faults[k].substr(0, faults[k].find('\n'));
  throw InputError(
      fmt::format("{}\n{} of the {} files cannot be read. Choose the documents, as in {} '*.txt', or leave "
                  "some out with {}.",
                  message, faults.size(), files.size(), key("match"), key("exclude")));
}

void read_folder(const std::string& path, Reading& reading) {
  const std::vector<std::string> files = files_under(path, reading.settings.files);
  reading.intake.begin(path, parse_plain_text);
  std::string text;
  for (Index k = reading.resume_from.line; k < std::ssize(files); ++k) {
    read_whole_text(files[k], reading.settings, text);
    const std::string id = file_name_text(std::filesystem::path(files[k]).lexically_relative(path).string());
    const std::size_t slash = id.find('/');
    reading.intake.add(text, 0,
                       {id, "", std::string_view(id).substr(0, slash == std::string::npos ? 0 : slash)});
    if (reading.must_pause()) reading.pause({k + 1});
  }
}

}  // namespace infogeo
