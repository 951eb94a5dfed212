#include <fcntl.h>
#include <hdf5.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

extern "C" {
#include <lzf.h>
}

#include "engine/io/detail/hdf5_types.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/output_file.hpp"
#include "engine/io/source.hpp"
#include "kernels/core/address_space.hpp"

namespace infogeo {
namespace {

// h5py's own compression, which AnnData offers and HDF5 lacks. It is only read.

/// An HDF5 filter. It returns the size of the chunk that replaces `buffer`, or 0 for a failure.
std::size_t unpack_lzf(unsigned flags, std::size_t count, const unsigned* values, std::size_t bytes,
                       std::size_t* room, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  const std::size_t most = std::min<std::size_t>(100 * bytes, UINT32_MAX);  // LZF packs no tighter
  // h5py notes a chunk's size, though too small a one for strings.
  for (std::size_t size = std::clamp<std::size_t>(count > 2 ? values[2] : 0, bytes, most);;
       size = std::min(2 * size, most)) {
    void* plain = H5allocate_memory(size, false);
    if (plain == nullptr) return 0;
    const std::size_t made = lzf_decompress(*buffer, bytes, plain, size);
    const bool lacks_room = errno == E2BIG;
    H5free_memory(made > 0 ? std::exchange(*buffer, plain) : plain);
    if (made > 0) *room = size;
    if (made > 0 || !lacks_room || size == most) return made;
  }
}

void register_lzf() {
  constexpr H5Z_filter_t lzf = 32000;
  static const H5Z_class2_t filter{H5Z_CLASS_T_VERS, lzf, 0, 1, "lzf", nullptr, nullptr, unpack_lzf};
  // A program that shares this HDF5 may have its own, which also writes.
  static const bool is_there = H5Zfilter_avail(lzf) > 0 || H5Zregister(&filter) >= 0;
  static_cast<void>(is_there);
}

// HDF5's core driver on memory that is not its own, so that a file in memory is never copied.

/// What both directions share. HDF5 copies its property lists, and with them `owner`, which is ours.
H5FD_file_image_callbacks_t callbacks_that_keep(void* owner) {
  H5FD_file_image_callbacks_t callbacks{};
  callbacks.image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; };
  callbacks.udata_copy = [](void* same) { return same; };
  callbacks.udata_free = [](void*) -> herr_t { return 0; };
  callbacks.udata = owner;
  return callbacks;
}

void read_from_memory(hid_t access, FileImage file) {
  void* bytes = const_cast<std::byte*>(file.data());
  H5FD_file_image_callbacks_t callbacks = callbacks_that_keep(bytes);
  callbacks.image_malloc = [](std::size_t, H5FD_file_image_op_t, void* image) { return image; };
  callbacks.image_memcpy = [](void* to, const void*, std::size_t, H5FD_file_image_op_t, void*) { return to; };
  H5Pset_fapl_core(access, 4096, false);
  H5Pset_file_image_callbacks(access, &callbacks);
  H5Pset_file_image(access, bytes, file.size());
}

void write_to_memory(hid_t access, MemoryOutput& output) {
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

constexpr Index chunk_bytes = Index{1} << 20;
/// HDF5 crashes if some of its own allocations fail.
constexpr std::size_t working_bytes = 1 << 24;

/// Must come before any other call into HDF5.
void prepare_library() {
  H5dont_atexit();  // after a failed write, the exit handler tries to close the file again and crashes
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // each thread has its own
  register_lzf();
}

Hdf5Id file_access() {
  if (!has_address_space(working_bytes)) throw std::bad_alloc();
  prepare_library();
  Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_sec2(access);  // whatever $HDF5_DRIVER says
  H5Pset_file_locking(access, false, true);
  H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
  return access;
}

/// HDF5 takes files in memory that share a name for one.
std::string unique_name(const void* memory) { return fmt::format("<infogeo {}>", memory); }

/// The deepest entry of HDF5's error stack, cut down to the system's words if it quotes them.
std::string hdf5_reason() {
  std::string reason = "unknown error";
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* out) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &reason);
  if (reason.ends_with("conversion exception")) return "it holds a fraction, or a number out of range";
  const std::string marker = "error message = '";
  const std::size_t found = reason.find(marker);
  if (found == std::string::npos) return reason;
  const std::size_t start = found + marker.size();
  return reason.substr(start, reason.find('\'', start) - start);
}

/// If the calling program has the file open in the same HDF5, as h5py may, the locking must be the program's.
hid_t open_to_read(const std::filesystem::path& path, hid_t access) {
  hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  for (const auto& [locks, ignores_lack] : {std::pair{true, true}, {true, false}, {false, false}}) {
    if (file >= 0 || hdf5_reason().find("flag values don't match") == std::string::npos) break;
    H5Pset_file_locking(access, locks, ignores_lack);
    file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  }
  return file;
}

}  // namespace

Shape even_chunk(const Shape& shape, Index element_bytes) {
  Shape chunk(shape.size());
  Index room = ceil_div(chunk_bytes, element_bytes);
  for (auto axis = shape.size(); axis-- > 0;) {
    const Index extent = std::max<Index>(shape[axis], 1);
    chunk[axis] = ceil_div(extent, ceil_div(extent, room));
    room = std::max<Index>(room / chunk[axis], 1);
  }
  return chunk;
}

Hdf5Id::~Hdf5Id() {
  if (id_ >= 0) H5Idec_ref(id_);
}

Hdf5Turn::Hdf5Turn() {
#ifndef H5_HAVE_THREADSAFE
  static std::recursive_mutex library;
  lock_ = std::unique_lock(library);
#endif
  prepare_library();
}

std::string hdf5_version() {
  prepare_library();
  unsigned parts[3] = {};
  H5get_libversion(&parts[0], &parts[1], &parts[2]);
  return fmt::format("{}.{}.{}", parts[0], parts[1], parts[2]);
}

std::int64_t Hdf5Place::check(std::int64_t status) const {
  if (status >= 0) return status;
  if (!has_address_space(working_bytes)) throw Error(fmt::format("out of memory while at work on {}", name));
  if (writing) throw Error(fmt::format("cannot write {}: {}", name, hdf5_reason()));
  const std::string reason = hdf5_reason();
  if (reason.find("version number") != std::string::npos) {
    throw input_error(
        "cannot read {}: its format is newer than this build's HDF5 {} knows ({})\nSave it again in the "
        "default format (in h5py, without libver=\"latest\"), or build against a newer HDF5.",
        name, hdf5_version(), reason);
  }
  throw input_error("cannot read {}: {}\nThe file is damaged, or not the kind expected here.", name, reason);
}

Hdf5File Hdf5File::open(const Source& source) {
  const Hdf5Id access = file_access();
  Hdf5Place place{source.label(), false};
  if (const auto* image = source.memory<FileImage>("an HDF5 file, or a path")) {
    read_from_memory(access, *image);
    Hdf5Id id(place.check(H5Fopen(unique_name(image->data()).c_str(), H5F_ACC_RDONLY, access)));
    return {std::move(id), std::move(place)};
  }
  require_readable_file(source);
  const std::filesystem::path path = source.path();
  if (H5Fis_hdf5(path.c_str()) == 0) {
    throw input_error(
        "{} is not an HDF5 file, or is damaged\nIf it holds documents, 'infogeo corpus import' makes a "
        "corpus of it.",
        path.string());
  }
  Hdf5Id id(place.check(open_to_read(path, access)));
  return {std::move(id), std::move(place)};
}

Hdf5File Hdf5File::open(const Source& source, const FileFormat& format) {
  Hdf5File file = open(source);
  const Attributes attributes = file.attributes();
  const auto found = attributes.find("format");
  if (found == attributes.end() || found->second != Value(format.name)) {
    throw input_error("{} is not {}: its attribute 'format' is {}, not '{}'", file.name(), format.description,
                      found == attributes.end() ? "missing" : "'" + to_text(found->second) + "'",
                      format.name);
  }
  const auto version = file.attribute<std::int64_t>("format_version");
  if (version < 1 || version > format.version) {
    throw input_error("{} has format version {}, and this program reads up to {}\nUse a newer infogeo.",
                      file.name(), version, format.version);
  }
  return file;
}

Hdf5File Hdf5File::create(const std::filesystem::path& path, const std::string& name,
                          const FileFormat& format) {
  return create_with(file_access(), path, name, format);
}

Hdf5File Hdf5File::create(const OutputFile& output, const FileFormat& format) {
  if (output.memory() == nullptr) {
    try {
      return create(output.draft(), output.name(), format);
    } catch (const Error&) {
      // HDF5 looks the path up again after opening it. If another job removed it just then, this says so.
      output.require_token();
      throw;
    }
  }
  const Hdf5Id access = file_access();
  write_to_memory(access, *output.memory());
  return create_with(access, unique_name(output.memory()), output.name(), format);
}

Hdf5File Hdf5File::create_with(const Hdf5Id& access, const std::filesystem::path& path,
                               const std::string& name, const FileFormat& format) {
  const Hdf5Id creation(H5Pcreate(H5P_FILE_CREATE));
  H5Pset_obj_track_times(creation, false);
  Hdf5Place place{name, true};
  Hdf5Id id(place.check(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access)));
  Hdf5File file(std::move(id), std::move(place));
  file.set_attributes(
      {{"format", format.name}, {"format_version", format.version}, {"program_version", INFOGEO_VERSION}});
  return file;
}

void Hdf5File::flush() { place_.check(H5Fflush(id_, H5F_SCOPE_LOCAL)); }

void Hdf5File::close() {
  flush();
  place_.check(H5Fclose(id_.release()));
}

void Hdf5File::release_pages() const {
  if (H5Pget_driver(Hdf5Id(place_.check(H5Fget_access_plist(id_)))) != H5FD_SEC2) return;
  void* handle = nullptr;
  place_.check(H5Fget_vfd_handle(id_, H5P_DEFAULT, &handle));
  const int descriptor = *static_cast<int*>(handle);
  if (fdatasync(descriptor) != 0)
    throw Error(fmt::format("cannot write {}: {}", name(), std::strerror(errno)));
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

bool Hdf5File::has(const std::string& object) const {
  // H5Lexists fails, rather than says no, when a group on the way is missing.
  const std::size_t slash = object.rfind('/');
  const bool nested = slash != 0 && slash != std::string::npos;
  if (nested && !Hdf5Id(H5Gopen2(id_, object.substr(0, slash).c_str(), H5P_DEFAULT)).is_valid()) return false;
  return place_of(object).check(H5Lexists(id_, object.c_str(), H5P_DEFAULT)) > 0;
}

std::vector<std::string> Hdf5File::dataset_names() const {
  std::vector<std::string> names;
  const auto keep_datasets = [](hid_t group, const char* name, const H5L_info_t*, void* out) -> herr_t {
    const Hdf5Id object(H5Oopen(group, name, H5P_DEFAULT));
    if (!object.is_valid()) return -1;
    if (H5Iget_type(object) == H5I_DATASET) {
      static_cast<std::vector<std::string>*>(out)->push_back(std::string("/") + name);
    }
    return 0;
  };
  place_.check(H5Lvisit(id_, H5_INDEX_NAME, H5_ITER_INC, keep_datasets, &names));
  return names;
}

Dataset Hdf5File::dataset(const std::string& path) const {
  if (!has(path)) throw input_error("{} has no dataset {}\nThe file is damaged.", name(), path);
  const Hdf5Place place = place_of(path);
  return {Hdf5Id(place.check(H5Dopen2(id_, path.c_str(), H5P_DEFAULT))), place};
}

Dataset Hdf5File::create_chunked(const std::string& path, hid_t type, const Shape& shape, const Shape& chunk,
                                 bool growing, bool compressed) {
  const Hdf5Place place = place_of(path);
  const auto rank = static_cast<int>(shape.size());
  std::vector<hsize_t> limits = hdf5_sizes(shape);
  if (growing) limits[0] = H5S_UNLIMITED;
  std::ranges::replace(limits, hsize_t{0}, H5S_UNLIMITED);  // a chunk may not exceed a fixed extent
  const Hdf5Id space(place.check(H5Screate_simple(rank, hdf5_sizes(shape).data(), limits.data())));

  const Hdf5Id creation(H5Pcreate(H5P_DATASET_CREATE));
  place.check(H5Pset_chunk(creation, rank, hdf5_sizes(chunk).data()));
  if (compressed) place.check(H5Pset_deflate(creation, 1));
  place.check(H5Pset_fletcher32(creation));
  H5Pset_obj_track_times(creation, false);
  if (const std::size_t slash = path.rfind('/'); slash > 0) set_attributes({}, path.substr(0, slash));
  return {Hdf5Id(place.check(H5Dcreate2(id_, path.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT))),
          place};
}

Dataset Hdf5File::create_dataset(const std::string& path, Element element, const Shape& shape, Shape chunk) {
  const hid_t type = native_type(element);
  if (chunk.empty()) chunk = even_chunk(shape, static_cast<Index>(H5Tget_size(type)));
  return create_chunked(path, type, shape, chunk, false, false);
}

Dataset Hdf5File::create_growing(const std::string& path, Element element, Index chunk) {
  return create_chunked(path, native_type(element), {0}, {chunk}, true, false);
}

void Hdf5File::write_strings(const std::string& path, std::span<const std::string> strings, Shape shape) {
  Index width = 1;
  for (const std::string& text : strings) width = std::max(width, std::ssize(text));
  if (shape.empty()) shape = {std::ssize(strings)};
  const bool much_padding = std::ssize(strings) * width > chunk_bytes && width > 32;
  create_chunked(path, utf8_type(width), shape, even_chunk(shape, width), false, much_padding)
      .write_strings(strings);
}

}  // namespace infogeo
