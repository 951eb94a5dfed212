#include "engine/io/hdf5_booleans.hpp"

#include <hdf5.h>

namespace infogeo {

bool holds_booleans(const Hdf5File& file, const std::string& dataset) {
  const Hdf5Place place{file.name() + ":" + dataset};
  const Hdf5Id opened(place.check(H5Dopen2(file.id(), dataset.c_str(), H5P_DEFAULT)));
  const Hdf5Id type(place.check(H5Dget_type(opened)));
  return H5Tget_class(type) == H5T_ENUM && H5Tget_nmembers(type) == 2 &&
         H5Tget_member_index(type, "TRUE") >= 0;
}

}  // namespace infogeo
