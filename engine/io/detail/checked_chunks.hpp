#pragma once

#include <vector>

#include "engine/io/hdf5.hpp"

namespace infogeo {

/// Reads a dataset whose chunks are whole rows with only a checksum, as in our own files. It checks them
/// several times faster than HDF5 does, and while another thread has the library.
class CheckedChunks {
 public:
  CheckedChunks() = default;
  /// `extents` are the dataset's. The caller holds the turn.
  CheckedChunks(std::int64_t dataset, std::int64_t memory_type, const Shape& extents);

  /// Rows `first` on. False if the dataset is of another kind, or anything is unusual or wrong: that is for
  /// HDF5 to read or to name.
  bool read(std::int64_t dataset, Index first, Index count, std::byte* values);

 private:
  bool load(std::int64_t dataset, Index first);

  std::size_t axes_ = 0;
  Index chunk_rows_ = 0;
  Index row_bytes_ = 0;
  Index loaded_ = -1;  // the first row of `chunk_`
  std::vector<std::byte> chunk_;
};

}  // namespace infogeo
