#include "engine/io/detail/checked_chunks.hpp"

#include <algorithm>
#include <cstring>

#include "engine/io/detail/hdf5_types.hpp"

namespace infogeo {

CheckedChunks::CheckedChunks(std::int64_t dataset, std::int64_t memory_type, const Shape& extents)
    : axes_(extents.size()) {
  const Hdf5Id creation(H5Dget_create_plist(dataset));
  std::vector<hsize_t> sides(axes_);
  if (axes_ == 0 || H5Pget_layout(creation) != H5D_CHUNKED ||
      H5Pget_chunk(creation, static_cast<int>(axes_), sides.data()) != std::ssize(sides) ||
      H5Pget_nfilters(creation) != 1 ||
      H5Pget_filter2(creation, 0, nullptr, nullptr, nullptr, 0, nullptr, nullptr) != H5Z_FILTER_FLETCHER32 ||
      H5Tget_size(memory_type) < 4 || H5Tequal(memory_type, Hdf5Id(H5Dget_type(dataset))) <= 0)
    return;
  row_bytes_ = static_cast<Index>(H5Tget_size(memory_type));
  for (std::size_t axis = 1; axis < axes_; ++axis) {
    if (std::cmp_not_equal(sides[axis], extents[axis])) return;
    row_bytes_ *= extents[axis];
  }
  chunk_rows_ = static_cast<Index>(sides[0]);
}

bool CheckedChunks::read(std::int64_t dataset, Index first, Index count, std::byte* values) {
  if (chunk_rows_ == 0) return false;
  for (Index row = first, end = first + count; row < end;) {
    const Index start = row - row % chunk_rows_;
    if (start != loaded_ && !load(dataset, start)) return false;
    const Index taken = std::min(end, start + chunk_rows_) - row;
    values = std::copy_n(&chunk_[(row - start) * row_bytes_], taken * row_bytes_, values);
    row += taken;
  }
  return true;
}

bool CheckedChunks::load(std::int64_t dataset, Index first) {
  const std::size_t bytes = chunk_rows_ * row_bytes_;
  std::vector<hsize_t> start(axes_);
  start[0] = first;
  std::uint32_t checksum = 0;
  std::uint32_t skipped_filters = 0;
  loaded_ = -1;
  {
    const Hdf5Turn turn;
    hsize_t stored = 0;
    if (H5Dget_chunk_storage_size(dataset, start.data(), &stored) < 0 || stored != bytes + sizeof checksum)
      return false;
    chunk_.resize(stored);
#if H5_VERSION_GE(2, 0, 0)
    std::size_t room = stored;
    const herr_t status =
        H5Dread_chunk2(dataset, H5P_DEFAULT, start.data(), &skipped_filters, chunk_.data(), &room);
#else
    const herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, start.data(), &skipped_filters, chunk_.data());
#endif
    if (status < 0) return false;
  }
  std::memcpy(&checksum, &chunk_[bytes], sizeof checksum);
  if (skipped_filters != 0 || checksum != fletcher32(std::span(chunk_).first(bytes))) return false;
  loaded_ = first;
  return true;
}

}  // namespace infogeo
