#pragma once

// HDF5's core driver on memory that is not its own, so that a file in memory is never copied.

#include <hdf5.h>

#include <cstring>

#include "engine/io/source.hpp"

namespace infogeo {

/// What both directions share. HDF5 copies its property lists, and with them `owner`, which is ours.
inline H5FD_file_image_callbacks_t callbacks_that_keep(void* owner) {
  H5FD_file_image_callbacks_t callbacks{};
  callbacks.image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; };
  callbacks.udata_copy = [](void* same) { return same; };
  callbacks.udata_free = [](void*) -> herr_t { return 0; };
  callbacks.udata = owner;
  return callbacks;
}

inline void read_from_memory(hid_t access, FileImage file) {
  void* bytes = const_cast<std::byte*>(file.data());
  H5FD_file_image_callbacks_t callbacks = callbacks_that_keep(bytes);
  callbacks.image_malloc = [](std::size_t, H5FD_file_image_op_t, void* image) { return image; };
  callbacks.image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t, void*) { return to; };
  H5Pset_fapl_core(access, 4096, false);
  H5Pset_file_image_callbacks(access, &callbacks);
  H5Pset_file_image(access, bytes, file.size());
}

inline void write_to_memory(hid_t access, MemoryOutput& output) {
  output.file.reset();
  output.file_bytes = 0;
  H5FD_file_image_callbacks_t callbacks = callbacks_that_keep(&output);
  callbacks.image_realloc = [](void*, std::size_t bytes, H5FD_file_image_op_t, void* owner) {
    MemoryOutput& growing = *static_cast<MemoryOutput*>(owner);
    void* before = growing.file.release();
    void* grown = std::realloc(before, bytes);
    growing.file.reset(grown != nullptr ? grown : before);
    if (grown != nullptr) growing.file_bytes = bytes;
    return grown;
  };
  H5Pset_fapl_core(access, 4096, false);
  H5Pset_file_image_callbacks(access, &callbacks);
}

}  // namespace infogeo
