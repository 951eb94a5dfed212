#pragma once

#include <zlib.h>

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace infogeo {

/// CRC-32, continued from that of the bytes `before`.
inline std::uint32_t crc_of(std::string_view bytes, std::uint32_t before = 0) {
  return bytes.empty() ? before : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// The CRC of the files' bytes, and of where each ends. Their names do not count.
std::uint32_t crc_of_files(const std::vector<std::string>& paths, const std::stop_token& stop = {});

}  // namespace infogeo
