#pragma once

#include "engine/io/hdf5.hpp"

namespace infogeo {

/// Whether a dataset has the enumeration that h5py writes for bools. It is read as 0 and 1.
bool holds_booleans(const Hdf5File& file, const std::string& dataset);

}  // namespace infogeo
