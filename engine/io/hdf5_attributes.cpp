
#include <optional>

#include "engine/io/detail/hdf5_types.hpp"
#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

/// The enumeration that h5py reads as a bool.
Hdf5Id bool_type() {
  Hdf5Id type(H5Tenum_create(H5T_NATIVE_INT8));
  for (const std::int8_t value : {0, 1}) H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value);
  return type;
}

Index length_of(hid_t attribute) { return H5Sget_simple_extent_npoints(Hdf5Id(H5Aget_space(attribute))); }

std::optional<Value> read_value(hid_t attribute, const Hdf5Place& place) {
  if (length_of(attribute) != 1) return std::nullopt;
  const auto read = [&](hid_t as, void* value) { place.check(H5Aread(attribute, as, value)); };
  const auto read_number = [&](hid_t as, auto number) {
    read(as, &number);
    return number;
  };
  const Hdf5Id type(place.check(H5Aget_type(attribute)));
  switch (H5Tget_class(type)) {
    case H5T_ENUM:
      return read_number(H5T_NATIVE_INT64, std::int64_t{}) != 0;
    case H5T_INTEGER:
      return read_number(H5T_NATIVE_INT64, std::int64_t{});
    case H5T_FLOAT:
      return read_number(H5T_NATIVE_DOUBLE, double{});
    case H5T_STRING: {
      std::vector<std::string> strings;
      append_strings(type, 1, read, strings);
      return strings[0];
    }
    default:
      return std::nullopt;
  }
}

void write_attribute(hid_t object, const std::string& key, hid_t type, hid_t space, const void* values,
                     const Hdf5Place& place) {
  const Hdf5Id attribute(place.check(H5Acreate2(object, key.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT)));
  place.check(H5Awrite(attribute, type, values));
}

}  // namespace

Attributes Hdf5File::attributes(const std::string& object) const {
  const Hdf5Place place = place_of(object);
  const Hdf5Id owner(place.check(H5Oopen(id_, object.c_str(), H5P_DEFAULT)));
  std::vector<std::string> keys;
  const auto keep_key = [](hid_t, const char* key, const H5A_info_t*, void* out) -> herr_t {
    static_cast<std::vector<std::string>*>(out)->emplace_back(key);
    return 0;
  };
  place.check(H5Aiterate2(owner, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, keep_key, &keys));
  Attributes attributes;
  for (const std::string& key : keys) {
    const Hdf5Id attribute(place.check(H5Aopen(owner, key.c_str(), H5P_DEFAULT)));
    if (std::optional<Value> value = read_value(attribute, place)) attributes.emplace(key, *std::move(value));
  }
  return attributes;
}

Value Hdf5File::attribute_like(const std::string& object, const std::string& key,
                               const Value& example) const {
  const Attributes all = attributes(object);
  const auto found = all.find(key);
  if (found == all.end() || found->second.index() != example.index()) {
    throw input_error("{} lacks a usable attribute '{}'\nThe file is damaged.", place_of(object).name, key);
  }
  return found->second;
}

Shape Hdf5File::array_attribute(const std::string& object, const std::string& key) const {
  const Hdf5Place place = place_of(object);
  const Hdf5Id attribute(
      place.check(H5Aopen_by_name(id_, object.c_str(), key.c_str(), H5P_DEFAULT, H5P_DEFAULT)));
  Shape values(place.check(length_of(attribute)));
  place.check(H5Aread(attribute, H5T_NATIVE_INT64, values.data()));
  return values;
}

void Hdf5File::set_attributes(const Attributes& attributes, const std::string& object) {
  const Hdf5Place place = place_of(object);
  const Hdf5Id creation(H5Pcreate(H5P_GROUP_CREATE));
  H5Pset_obj_track_times(creation, false);
  for (std::size_t end = 0; end < object.size();) {
    end = object.find('/', end + 1);
    if (const std::string path = object.substr(0, end); !has(path))
      const Hdf5Id group(place.check(H5Gcreate2(id_, path.c_str(), H5P_DEFAULT, creation, H5P_DEFAULT)));
  }
  const Hdf5Id owner(place.check(H5Oopen(id_, object.c_str(), H5P_DEFAULT)));
  const Hdf5Id scalar(H5Screate(H5S_SCALAR));
  for (const auto& [key, value] : attributes) {
    if (H5Aexists(owner, key.c_str()) > 0) place.check(H5Adelete(owner, key.c_str()));
    if (const auto* text = std::get_if<std::string>(&value)) {
      const char* characters = text->c_str();
      write_attribute(owner, key, utf8_type(H5T_VARIABLE), scalar, static_cast<const void*>(&characters),
                      place);
    } else if (const auto* flag = std::get_if<bool>(&value)) {
      write_attribute(owner, key, bool_type(), scalar, flag, place);
    } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
      write_attribute(owner, key, H5T_NATIVE_INT64, scalar, integer, place);
    } else {
      write_attribute(owner, key, H5T_NATIVE_DOUBLE, scalar, &std::get<double>(value), place);
    }
  }
}

void Hdf5File::set_array_attribute(const std::string& object, const std::string& key, const Shape& values) {
  const Hdf5Place place = place_of(object);
  const Hdf5Id owner(place.check(H5Oopen(id_, object.c_str(), H5P_DEFAULT)));
  const hsize_t length = values.size();
  write_attribute(owner, key, H5T_NATIVE_INT64, Hdf5Id(H5Screate_simple(1, &length, nullptr)), values.data(),
                  place);
}

}  // namespace infogeo
