#include "engine/io/array/detail/hdf5_storage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "engine/io/detail/checked_chunks.hpp"
#include "engine/io/detail/hdf5_types.hpp"
#include "kernels/core/error.hpp"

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
      throw InputError(fmt::format("{} takes values from {}, which is missing\nPut that file beside it.",
                                   place.name, source));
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
      throw InputError(
          fmt::format("{} keeps its values in {}, which is missing or cut short\n"
                      "HDF5 looks for it from the working folder.",
                      place.name, name.data()));
    }
  }
}

void require_filters(hid_t creation, const Hdf5Place& place) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    NameBuffer name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size() - 1, name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw InputError(
        fmt::format("{} is compressed with '{}' (filter {}), which this HDF5 library lacks\n"
                    "Save it with gzip or no compression, or set HDF5_PLUGIN_PATH to the filter's folder.",
                    place.name, name.data(), filter));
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

}  // namespace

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

}  // namespace infogeo::arrays
