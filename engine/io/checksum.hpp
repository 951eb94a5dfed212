#pragma once

#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace infogeo {

/// CRC-32, continued from that of the bytes `before`.
inline std::uint32_t crc_of(std::string_view bytes, std::uint32_t before = 0) {
  return bytes.empty() ? before : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace infogeo
