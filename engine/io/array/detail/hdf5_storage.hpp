#pragma once

#include "engine/io/array/detail/stored_array.hpp"

namespace infogeo::arrays {

/// A dataset of numbers, read in the way that suits its layout. `info.type` is how `memory_type` lays them
/// out. The caller has an Hdf5Turn, and gives it up before the array is used or destroyed.
ArrayPointer array_in_hdf5(ArrayInfo info, Hdf5File file, const std::string& path, Hdf5Id dataset,
                           Hdf5Id memory_type);

/// Throws if HDF5 would make values up, or lacks the means to unpack them.
void require_hdf5_values(std::int64_t dataset, const Hdf5Place& place);

}  // namespace infogeo::arrays
