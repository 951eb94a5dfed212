#pragma once

#include <sys/mman.h>

#include <cstddef>

namespace infogeo {

/// Whether so much more memory can be mapped, as under `ulimit -v` it may not. For libraries that crash or
/// spin when an allocation fails.
inline bool has_address_space(std::size_t bytes) {
  void* probe = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}

}  // namespace infogeo
