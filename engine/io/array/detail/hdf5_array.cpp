// Finds a dataset in an HDF5 file, MATLAB's 7.3 included, and works out what it holds.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/io/array/detail/hdf5_storage.hpp"
#include "engine/io/detail/hdf5_types.hpp"
#include "engine/io/text/numbers.hpp"
#include "kernels/core/error.hpp"

namespace infogeo::arrays {
namespace {

Shape dataset_extents(hid_t dataset) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = H5Sget_simple_extent_dims(Hdf5Id(H5Dget_space(dataset)), extents.data(), nullptr);
  return {extents.begin(), extents.begin() + std::max(rank, 0)};
}

std::vector<Member> list_datasets(const Hdf5File& file, bool from_matlab) {
  std::vector<std::string> links;
  const auto keep = [](hid_t, const char* name, const H5L_info_t* link, void* out) -> herr_t {
    if (link->type != H5L_TYPE_SOFT) static_cast<std::vector<std::string>*>(out)->emplace_back(name);
    return 0;
  };
  Hdf5Place{file.name()}.check(H5Lvisit(file.id(), H5_INDEX_NAME, H5_ITER_INC, keep, &links));
  std::vector<Member> members;
  for (const std::string& link : links) {
    if (from_matlab && link.starts_with('#')) continue;  // the contents of cells and objects
    const Hdf5Id object(H5Oopen(file.id(), link.c_str(), H5P_DEFAULT));
    if (object.is_valid() && H5Iget_type(object) != H5I_DATASET) continue;
    Shape shape = dataset_extents(object);
    if (from_matlab) std::ranges::reverse(shape);
    members.push_back(
        {from_matlab ? link : "/" + link, object.is_valid() ? shape_text(shape) : "(unreadable)"});
  }
  return members;
}

std::string text_attribute(const Hdf5File& file, const std::string& object, const char* key) {
  if (H5Aexists_by_name(file.id(), object.c_str(), key, H5P_DEFAULT) <= 0) return "";
  const Attributes attributes = file.attributes(object);
  const auto found = attributes.find(key);
  return found != attributes.end() ? to_text(found->second) : "";
}

/// The type in which to read, which is the stored one wherever we can convert from that ourselves.
Hdf5Id choose_memory_type(hid_t stored, ArrayInfo& info) {
  const H5T_class_t kind = H5Tget_class(stored);
  if (kind == H5T_COMPOUND) {
    const auto has = [&](const char* field) { return H5Tget_member_index(stored, field) >= 0; };
    if ((has("r") && has("i")) || (has("real") && has("imag"))) refuse_complex(info.name);
    refuse_content(info.name, "records", "Save one field, or a plain array of them all.");
  }
  if (kind != H5T_INTEGER && kind != H5T_FLOAT && kind != H5T_ENUM && kind != H5T_BITFIELD) {
    refuse_content(info.name, "lists, references or opaque values", "Save it as a plain array of floats.");
  }
  const Hdf5Id base(kind == H5T_ENUM ? H5Tget_super(stored) : H5Tcopy(stored));
  const auto bytes = static_cast<Index>(H5Tget_size(base));
  const NumberType::Kind whole = H5Tget_sign(base) == H5T_SGN_2 ? NumberType::integer : NumberType::natural;
  info.type = {kind == H5T_FLOAT ? NumberType::real : whole, bytes, H5Tget_order(base) == H5T_ORDER_BE};

  bool usual = (bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8) &&
               static_cast<Index>(H5Tget_precision(base)) == 8 * bytes;
  if (kind == H5T_FLOAT) {
    const std::size_t bias = H5Tget_ebias(base);
    usual = usual && H5Tget_order(base) != H5T_ORDER_VAX &&
            ((bytes == 2 && bias == 15) || (bytes == 4 && bias == 127) || (bytes == 8 && bias == 1023));
  }
  if (usual) return Hdf5Id(H5Tcopy(stored));
  info.type = {kind == H5T_FLOAT ? NumberType::real : NumberType::integer, 8, false};
  return Hdf5Id(H5Tcopy(kind == H5T_FLOAT ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64));
}

/// Text is read whole, so its size must be one that the file could hold.
Index plausible_count(hid_t dataset, const Hdf5Place& place) {
  const Index count = place.check(H5Sget_simple_extent_npoints(Hdf5Id(H5Dget_space(dataset))));
  const double bytes =
      static_cast<double>(count) * static_cast<double>(H5Tget_size(Hdf5Id(H5Dget_type(dataset))));
  if (bytes > 0x1p28 + 1100.0 * static_cast<double>(H5Dget_storage_size(dataset))) {
    refuse_damaged(place.name, "it claims the shape " + shape_text(dataset_extents(dataset)));
  }
  return count;
}

template <class T>
std::vector<T> read_whole(hid_t dataset, hid_t type, const Hdf5Place& place) {
  std::vector<T> values(plausible_count(dataset, place));
  if (!values.empty()) place.check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  return values;
}

std::vector<std::string> dataset_strings(hid_t dataset, const Hdf5Place& place) {
  const Hdf5Id type(place.check(H5Dget_type(dataset)));
  std::vector<std::string> texts;
  const auto read = [&](hid_t as, void* buffer) {
    place.check(H5Dread(dataset, as, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer));
  };
  if (const Index count = plausible_count(dataset, place); count > 0)
    append_strings(type, count, read, texts);
  if (H5Tget_strpad(type) == H5T_STR_SPACEPAD) {
    for (std::string& text : texts) text.resize(text.find_last_not_of(' ') + 1);
  }
  return texts;
}

std::vector<std::string> matlab_rows(hid_t dataset, const Hdf5Place& place) {
  if (H5Aexists(dataset, "MATLAB_empty") > 0) return {""};
  const Shape extents = dataset_extents(dataset);
  if (H5Aexists(dataset, "MATLAB_int_decode") <= 0 || H5Tget_size(Hdf5Id(H5Dget_type(dataset))) < 2 ||
      extents.size() != 2) {
    throw InputError(place.name + " holds something other than rows of text\nSave numbers after cell2mat.");
  }
  const auto units = read_whole<char32_t>(dataset, H5T_NATIVE_UINT32, place);
  return char_matrix_rows({units.data(), units.size()}, units.empty() ? 0 : extents[1]);
}

/// What MATLAB keeps in ways of its own; null for a plain array.
ArrayPointer open_matlab_class(const Hdf5File& file, const std::string& path, hid_t dataset, ArrayInfo info,
                               bool labels) {
  const Hdf5Place place{info.name};
  const std::string kind = text_attribute(file, path, "MATLAB_class");
  if (kind == "char" && !labels) refuse_text(info.name);
  if (kind == "cell" && !labels) refuse_content(info.name, "a cell array", "Save cat(3, cells{:}) instead.");
  if (H5Aexists(dataset, "MATLAB_object_decode") > 0) {
    refuse_content(info.name, "a MATLAB object", "Save it after double(), or labels after cellstr().");
  }
  if (H5Aexists(dataset, "MATLAB_empty") > 0) {  // its values are its shape
    info.shape = read_whole<Index>(dataset, H5T_NATIVE_INT64, place);
    info.type.bytes = kind == "single" ? 4 : 8;
    if (info.bytes() != 0) refuse_damaged(info.name, "it is marked as empty, and is not");
    return array_in_memory(std::move(info), nullptr);
  }
  std::vector<std::string> texts;
  if (kind == "char") {
    texts = matlab_rows(dataset, place);
    info.shape = {std::ssize(texts)};
  } else if (kind == "cell") {
    for (const hobj_ref_t reference : read_whole<hobj_ref_t>(dataset, H5T_STD_REF_OBJ, place)) {
      const Hdf5Id cell(place.check(H5Rdereference2(dataset, H5P_DEFAULT, H5R_OBJECT, &reference)));
      const std::vector<std::string> rows = matlab_rows(cell, place);
      if (rows.size() != 1)
        throw InputError(fmt::format("{}[{}] holds several rows of text", info.name, texts.size()));
      texts.push_back(rows[0]);
    }
  } else {
    return nullptr;
  }
  return array_of_texts(info.name, info.shape, std::move(texts));
}

std::vector<std::string> result_ids(const Hdf5File& file) {
  for (const std::string& name : file.dataset_names()) {
    if (name.ends_with("_ids")) return file.dataset(name).read_strings();
  }
  return {};
}

}  // namespace

ArrayPointer open_hdf5(const ArrayRequest& request, bool from_matlab) {
  const Hdf5Turn turn;
  Hdf5File file = Hdf5File::open(request.file);
  const bool is_result = text_attribute(file, "/", "format") == "infogeo-result";
  std::string path = is_result && request.member.empty() ? "/result" : request.member;
  if (!path.empty() && !path.starts_with('/')) path.insert(0, "/");
  Hdf5Id dataset(path.empty() ? -1 : H5Dopen2(file.id(), path.c_str(), H5P_DEFAULT));
  if (!dataset.is_valid()) {
    if (!path.empty() && (H5Aexists_by_name(file.id(), path.c_str(), "MATLAB_sparse", H5P_DEFAULT) > 0 ||
                          H5Lexists(file.id(), (path + "/indptr").c_str(), H5P_DEFAULT) > 0)) {
      refuse_content(request.name(), "a sparse matrix", "Save it as a dense array.");
    }
    const std::vector<Member> members = list_datasets(file, from_matlab);
    path = members[choose_member(request, members, from_matlab ? "variable" : "dataset")].name;
    if (!path.starts_with('/')) path.insert(0, "/");
    dataset =
        Hdf5Id(Hdf5Place{request.path + ":" + path}.check(H5Dopen2(file.id(), path.c_str(), H5P_DEFAULT)));
  }

  ArrayInfo info{request.path + ":" + path.substr(from_matlab ? 1 : 0), dataset_extents(dataset),
                 from_matlab};
  const Hdf5Place place{info.name};
  if (from_matlab) std::ranges::reverse(info.shape);
  if (H5Sget_simple_extent_type(Hdf5Id(H5Dget_space(dataset))) == H5S_NULL) {
    throw InputError(info.name + " has neither a shape nor values");
  }
  info.bytes();
  require_hdf5_values(dataset, place);
  if (from_matlab) {
    if (ArrayPointer special = open_matlab_class(file, path, dataset, info, request.labels)) return special;
  }
  const Hdf5Id stored(place.check(H5Dget_type(dataset)));
  if (H5Tget_class(stored) == H5T_STRING) {
    if (!request.labels) refuse_text(info.name);
    ArrayPointer texts = array_of_texts(info.name, info.shape, dataset_strings(dataset, place));
    if (is_result && path == "/result") texts->rows = {info.name, result_ids(file)};
    return texts;
  }
  Hdf5Id memory_type = choose_memory_type(stored, info);
  info.is_result = is_result;
  if (is_result && path == "/result") info.rows = {info.name, result_ids(file)};
  if (is_result && path == "/result") {
    const auto number = [&](const char* key) {
      return parse_number<double>(text_attribute(file, "/", key)).value_or(0);
    };
    info.rounding = {number("absolute_rounding"), number("relative_rounding")};
  }
  if (text_attribute(file, "/", "format").starts_with("infogeo-")) {
    info.item_axes = parse_number<Index>(text_attribute(file, path, "item_axes"));
    info.is_saved = file.has(path + "_columns");
    if (info.is_saved) info.headings = file.dataset(path + "_columns").read_strings();
  }
  return array_in_hdf5(std::move(info), std::move(file), path, std::move(dataset), std::move(memory_type));
}

}  // namespace infogeo::arrays
