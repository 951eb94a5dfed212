// Finds a dataset in an HDF5 file, MATLAB's 7.3 included, and works out what it holds.

#include <algorithm>
#include <array>
#include <cstdlib>

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/detail/checked_chunks.hpp"
#include "engine/io/detail/hdf5_types.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::arrays {
namespace {

namespace fs = std::filesystem;

using NameBuffer = std::array<char, 4096>;

/// Behind an external link, this is not the file that was opened.
fs::path file_holding(hid_t dataset) {
  NameBuffer name{};
  H5Fget_name(dataset, name.data(), name.size() - 1);
  return name.data();
}

/// HDF5 reads the fill value in place of a source that it cannot find.
void require_virtual_sources(hid_t dataset, hid_t creation, const Hdf5Place& place) {
  std::size_t count = 0;
  place.check(H5Pget_virtual_count(creation, &count));
  const fs::path home = file_holding(dataset);
  for (std::size_t i = 0; i < count && std::getenv("HDF5_VDS_PREFIX") == nullptr; ++i) {
    NameBuffer file{};
    NameBuffer inner{};
    place.check(H5Pget_virtual_filename(creation, i, file.data(), file.size() - 1));
    place.check(H5Pget_virtual_dsetname(creation, i, inner.data(), inner.size() - 1));
    const std::string source = fmt::format("{}:{}", file.data(), inner.data());
    if (source.find('%') != std::string::npos) continue;  // a pattern, which ends where the sources do
    const fs::path given = file.data() == std::string_view(".") ? fs::absolute(home) : file.data();
    const fs::path relative = given.is_absolute() ? given.filename() : given;
    const std::vector places{home.parent_path() / given, home.parent_path() / relative, relative};
    const auto found = std::ranges::find_if(places, [](const fs::path& path) { return fs::exists(path); });
    if (found == places.end() || !Hdf5File::open(*found).has(inner.data())) {
      throw input_error("{} takes values from {}, which is missing\nPut that file beside it.", place.name,
                        source);
    }
  }
}

/// HDF5 reads zeros beyond the end of an external file.
void require_external_files(hid_t creation, hsize_t bytes, const Hdf5Place& place) {
  if (std::getenv("HDF5_EXTFILE_PREFIX") != nullptr) return;
  for (int i = 0; i < H5Pget_external_count(creation) && bytes > 0; ++i) {
    NameBuffer name{};
    off_t offset = 0;
    hsize_t share = 0;
    place.check(H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &share));
    share = std::min(share, bytes);
    bytes -= share;
    std::error_code missing;
    if (fs::file_size(name.data(), missing) < offset + share || missing) {
      throw input_error(
          "{} keeps its values in {}, which is missing or cut short\nHDF5 looks for it from the working "
          "folder.",
          place.name, name.data());
    }
  }
}

void require_filters(hid_t creation, const Hdf5Place& place) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    NameBuffer name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw input_error(
        "{} is compressed with '{}' (filter {}), which this HDF5 library lacks\nSave it with gzip or no "
        "compression, or set HDF5_PLUGIN_PATH to the filter's folder.",
        place.name, name.data(), filter);
  }
}

Index prime_from(Index number) {
  for (Index divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor != 0) continue;
    ++number;
    divisor = 1;
  }
  return number;
}

class Hdf5Array final : public StoredArray {
 public:
  struct Handles {
    Hdf5File file;
    Hdf5Id dataset;
    Hdf5Id memory_type;
  };

  Hdf5Array(ArrayInfo info, std::string path, Handles handles)
      : StoredArray(std::move(info)), path_(std::move(path)), place_{name}, open_(std::move(handles)) {}
  ~Hdf5Array() override {
    const Hdf5Turn turn;
    open_.reset();
  }

  void read(const Box& box, std::byte* values) const override {
    if (read_checked_rows(box, values)) return;
    const Hdf5Turn turn;
    const std::vector<hsize_t> count = hdf5_sizes(box.count);
    const Hdf5Id in_memory(
        place_.check(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr)));
    const Hdf5Id in_file(place_.check(H5Dget_space(open_->dataset)));
    if (!count.empty()) {
      place_.check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, hdf5_sizes(box.start).data(), nullptr,
                                       count.data(), nullptr));
    }
    place_.check(H5Dread(open_->dataset, open_->memory_type, in_memory, in_file, H5P_DEFAULT, values));
  }

  /// Caches the chunks of one step along the axis, so that each is unpacked once.
  void expect_reads_along(std::size_t axis) override {
    constexpr Index largest_cache = Index{1} << 30;
    const Hdf5Turn turn;
    const Hdf5Id creation(place_.check(H5Dget_create_plist(open_->dataset)));
    const Shape extents = stored_shape();
    std::vector<hsize_t> chunk(extents.size(), 1);
    // Each source of a virtual dataset has a cache of its own, for chunks that we do not know.
    std::size_t sources = 1;
    if (H5Pget_layout(creation) == H5D_VIRTUAL) H5Pget_virtual_count(creation, &sources);
    Index cache = largest_cache / std::max<Index>(static_cast<Index>(sources), 8);
    Index chunks = 64;
    if (H5Pget_layout(creation) == H5D_CHUNKED) {
      place_.check(H5Pget_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
      const Shape sides(chunk.begin(), chunk.end());
      chunks = 1;
      for (std::size_t i = 0; i < sides.size(); ++i) chunks *= i == axis ? 1 : ceil_div(extents[i], sides[i]);
      const Index chunk_bytes =
          product(sides) * static_cast<Index>(H5Tget_size(Hdf5Id(H5Dget_type(open_->dataset))));
      // Whole rows that need no unpacking go straight to the caller.
      const bool direct = chunks == 1 && axis == 0 && H5Pget_nfilters(creation) == 0;
      if (axis == 0) checked_ = {open_->dataset, open_->memory_type, extents};
      chunks = std::clamp<Index>(largest_cache / chunk_bytes, 1,
                                 2 * std::max<Index>(chunks, 1));  // a read may straddle two steps
      cache = direct ? 0 : chunks * chunk_bytes;
    }
    const Hdf5Id access(H5Pcreate(H5P_DATASET_ACCESS));
    place_.check(H5Pset_chunk_cache(access, prime_from(std::min<Index>(100 * chunks, 1U << 22U)), cache, 0));
    open_->dataset = Hdf5Id();  // an open dataset keeps the cache that it has
    open_->dataset = Hdf5Id(place_.check(H5Dopen2(open_->file.id(), path_.c_str(), access)));
  }

 private:
  bool read_checked_rows(const Box& box, std::byte* values) const {
    const Shape extents = stored_shape();
    return !extents.empty() && std::equal(extents.begin() + 1, extents.end(), box.count.begin() + 1) &&
           checked_.read(open_->dataset, box.start[0], box.count[0], values);
  }

  mutable CheckedChunks checked_;
  std::string path_;
  Hdf5Place place_;
  std::optional<Handles> open_;
};

/// Throws if HDF5 would make values up, or lacks the means to unpack them.
void require_hdf5_values(hid_t dataset, const Hdf5Place& place) {
  const Hdf5Id creation(place.check(H5Dget_create_plist(dataset)));
  const hsize_t count = place.check(H5Sget_simple_extent_npoints(Hdf5Id(H5Dget_space(dataset))));
  require_filters(creation, place);
  if (H5Pget_layout(creation) == H5D_VIRTUAL) return require_virtual_sources(dataset, creation, place);
  if (H5Pget_external_count(creation) > 0) {
    return require_external_files(creation, count * H5Tget_size(Hdf5Id(H5Dget_type(dataset))), place);
  }
  if (count > 0 && H5Dget_storage_size(dataset) == 0) {
    throw InputError(place.name + " has a shape but no values\nThe program that made it never wrote them.");
  }
}

/// A dataset of numbers, read in the way that suits its layout. `info.type` is how `memory_type` lays them
/// out. The caller has an Hdf5Turn, and gives it up before the array is used or destroyed.
ArrayPointer array_in_hdf5(ArrayInfo info, Hdf5File file, const std::string& path, Hdf5Id dataset,
                           Hdf5Id memory_type) {
  // Plain values are read without the library, whose one lock would make reading wait for writing.
  const haddr_t offset = H5Dget_offset(dataset);
  const bool plain = offset != HADDR_UNDEF &&
                     H5Pget_external_count(Hdf5Id(H5Dget_create_plist(dataset))) == 0 &&
                     H5Tequal(memory_type, Hdf5Id(H5Dget_type(dataset))) > 0 && info.bytes() > 0;
  if (plain) {
    if (static_cast<Index>(H5Dget_storage_size(dataset)) < info.bytes()) {
      refuse_damaged(info.name, "it claims the shape " + shape_text(info.shape));
    }
    return array_in_file(std::move(info), file_holding(dataset), static_cast<Index>(offset));
  }
  return std::make_unique<Hdf5Array>(
      std::move(info), path, Hdf5Array::Handles{std::move(file), std::move(dataset), std::move(memory_type)});
}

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
      if (rows.size() != 1) throw input_error("{}[{}] holds several rows of text", info.name, texts.size());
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
