#include "engine/evolution/objectives/program_files.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "engine/io/checksum.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/runtime/child.hpp"

namespace infogeo::evolution {

std::string whole_file(const Source& file) {
  require_readable_file(file.path());
  std::ostringstream bytes;
  bytes << std::ifstream(file.path(), std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

std::string content_digest(std::string_view bytes) {
  return fmt::format("{:08x}-{}", crc_of(bytes), bytes.size());
}

std::vector<std::string> files_named_in(const std::string& command_line, bool with_absent) {
  if (command_line.empty()) return {};
  std::vector<std::string> words = split_words(command_line);
  std::vector<std::string> files;
  const auto offer = [&](const std::string& path) {
    std::error_code failure;
    const auto status = std::filesystem::status(path, failure);
    const bool may_come =
        with_absent && !exists(status) && path.starts_with('/') && path.find('{') == std::string::npos;
    if ((is_regular_file(status) || may_come) && !path.starts_with("/dev/") && !path.starts_with("/proc/") &&
        std::ranges::count(files, path) == 0)
      files.push_back(path);
  };
  offer(words[0].find('/') == std::string::npos && !std::filesystem::exists(words[0]) ? find_program(words[0])
                                                                                      : words[0]);
  for (std::size_t k = 1; k < words.size(); ++k) {
    offer(words[k]);
    if (words[k - 1] == "-m") offer(words[k] + ".py");
    // As in --mesh=wing.msh, and sh -c './solve | tail -1'.
    for (const std::string& part : split_at(words[k], ' ')) offer(part.substr(part.find('=') + 1));
  }
  return files;
}

std::string describe_files(const std::vector<std::string>& files) {
  std::string lines;
  for (const std::string& file : files) {
    // What the program logs is no part of it.
    if (std::filesystem::is_empty(file) || file.ends_with(".log")) continue;
    lines += fmt::format("{:08x} {}\n", crc_of_files({file}), file);
  }
  return lines;
}

std::optional<std::string> changed_file(const std::string& before, const std::string& now) {
  constexpr std::size_t digest = 9;
  for (const std::string& line : split_at(before, '\n')) {
    if (line.size() > digest && ('\n' + now).find('\n' + line.substr(0, digest)) == std::string::npos)
      return line.substr(digest);
  }
  return std::nullopt;
}

SharedFiles::SharedFiles(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) files_.push_back(look_at(path, true));
}

SharedFiles::Watched SharedFiles::look_at(const std::string& path, bool reads) {
  std::error_code absent;
  const std::uintmax_t size = std::filesystem::file_size(path, absent);
  if (absent) return {path};
  Watched file{path, "", static_cast<Index>(size),
               std::filesystem::last_write_time(path, absent).time_since_epoch().count()};
  file.start.resize(reads ? std::min<Index>(file.size, 1 << 20) : 0);
  if (reads)
    file.start.resize(
        std::ifstream(path, std::ios::binary).read(file.start.data(), std::ssize(file.start)).gcount());
  return file;
}

void SharedFiles::require_unwritten() {
  for (Watched& before : files_) {
    if (const Watched glance = look_at(before.path, false);
        glance.modified == before.modified && glance.size == before.size)
      continue;
    Watched now = look_at(before.path, true);
    if (now.start.starts_with(before.start) && (now.size > before.size || now.start == before.start)) {
      now.is_original = false;
      before = std::move(now);
      continue;
    }
    std::string rescue;
    if (const std::string copy = before.path + ".before";
        before.is_original && before.size == std::ssize(before.start) && !std::filesystem::exists(copy) &&
        std::ofstream(copy, std::ios::binary) << before.start)
      rescue = fmt::format(" What it held is in {}.", copy);
    throw input_error(
        "{} was written over while several workers shared it, so values could go to the wrong "
        "candidates\nFor an output of {}, give a relative name that no file here has; each candidate then "
        "has its own.{}",
        before.path, key("run"), rescue);
  }
}

}  // namespace infogeo::evolution
