#pragma once

// h5py's own compression, which AnnData offers and HDF5 lacks. It is only read.

#include <hdf5.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <utility>

extern "C" {
#include <lzf.h>
}

namespace infogeo {

/// As HDF5 calls a filter: it returns the size of the chunk that replaces `buffer`, or 0 for a failure.
inline std::size_t unpack_lzf(unsigned flags, std::size_t count, const unsigned* values, std::size_t bytes,
                              std::size_t* room, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  const std::size_t most = std::min<std::size_t>(100 * bytes, UINT32_MAX);  // LZF packs no tighter
  // h5py notes a chunk's size, though too small a one for strings.
  for (std::size_t size = std::clamp<std::size_t>(count > 2 ? values[2] : 0, bytes, most);;
       size = std::min(2 * size, most)) {
    void* plain = H5allocate_memory(size, false);
    if (plain == nullptr) return 0;
    const std::size_t made = lzf_decompress(*buffer, bytes, plain, size);
    const bool lacks_room = errno == E2BIG;
    H5free_memory(made > 0 ? std::exchange(*buffer, plain) : plain);
    if (made > 0) *room = size;
    if (made > 0 || !lacks_room || size == most) return made;
  }
}

inline void register_lzf() {
  constexpr H5Z_filter_t lzf = 32000;
  static const H5Z_class2_t filter{H5Z_CLASS_T_VERS, lzf, 0, 1, "lzf", nullptr, nullptr, unpack_lzf};
  // A program that shares this HDF5 may have its own, which also writes.
  static const bool is_there = H5Zfilter_avail(lzf) > 0 || H5Zregister(&filter) >= 0;
  static_cast<void>(is_there);
}

}  // namespace infogeo
