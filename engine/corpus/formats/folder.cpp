// A document a file. Its path is its id, and the first folder of that its label.

#include <fmt/format.h>

#include "engine/corpus/formats/formats.hpp"
#include "engine/io/input_path.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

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
