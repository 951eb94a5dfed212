#include "engine/corpus/import_state.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "engine/io/checksum.hpp"
#include "engine/io/input_path.hpp"
#include "kernels/core/error.hpp"

namespace infogeo {

std::string ImportState::packed() const {
  std::string bytes;
  pack_text(bytes, key);
  pack_text(bytes, format);
  pack(bytes, at);
  return bytes;
}

void ImportState::restore(std::string_view checkpoint, const std::string& file) {
  const std::string before(unpack_text(checkpoint));
  for (const auto& [one, other, verb] :
       {std::tuple<std::string, std::string, const char*>{before, key, "was"}, {key, before, "is now"}}) {
    std::istringstream lines(one);
    for (std::string line; std::getline(lines, line);) {
      if (other.find('\n' + line + '\n') != std::string::npos || line.empty()) continue;
      const std::string difference = line.starts_with("inputs ")
                                         ? "the inputs have other content"
                                         : fmt::format("there {} the setting {}", verb, line);
      throw InputError(fmt::format("cannot resume {}: {}\nRepeat the command as it was, or remove that file.",
                                   file, difference));
    }
  }
  format = unpack_text(checkpoint);
  at = unpack<Numbers>(checkpoint);
}

std::string import_key(const Attributes& settings, const std::vector<std::string>& inputs,
                       const std::string& match) {
  std::uint32_t crc = 0;
  Index files = 0;
  const auto add = [&](const std::string& path) {
    std::error_code missing;  // a dictionary goes by a name that is no file
    const std::uintmax_t size = std::filesystem::file_size(path, missing);
    crc = crc_of(std::to_string(size) + ' ', crc);
    if (missing || ++files > 1000) return;
    std::string bytes(std::min<std::uintmax_t>(size, files <= 16 ? 1U << 20U : 1U << 16U), '\0');
    std::ifstream file(path, std::ios::binary);
    for (const std::uintmax_t start : {std::uintmax_t{0}, size - bytes.size()}) {
      file.seekg(static_cast<std::streamoff>(start)).read(bytes.data(), std::ssize(bytes));
      crc = crc_of(bytes, crc);
    }
  };
  for (const std::string& input : inputs) {
    if (!std::filesystem::is_directory(input)) {
      if (!std::filesystem::is_other(input)) add(input);
      continue;
    }
    for (const std::string& path : files_under(input, match)) {
      crc = crc_of(std::filesystem::path(path).lexically_relative(input).string(), crc);
      add(path);
    }
  }
  std::string key = fmt::format("\ninputs {:08x}\n", crc);
  for (const auto& [name, value] : settings) key += fmt::format("{} = {}\n", name, to_text(value));
  return key;
}

}  // namespace infogeo
