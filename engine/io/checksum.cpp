#include "engine/io/checksum.hpp"

#include <fstream>

namespace infogeo {

std::uint32_t crc_of_files(const std::vector<std::string>& paths, const std::stop_token& stop) {
  std::uint32_t crc = 0;
  std::string block(1U << 18U, '\0');
  for (const std::string& path : paths) {
    std::streamsize size = 0;
    for (std::ifstream file(path, std::ios::binary); file && !stop.stop_requested(); size += file.gcount()) {
      file.read(block.data(), std::ssize(block));
      crc = crc_of(std::string_view(block).substr(0, file.gcount()), crc);
    }
    crc = crc_of(std::to_string(size), crc);
  }
  return crc;
}

}  // namespace infogeo
