#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "engine/io/detail/checked_chunks.hpp"
#include "engine/io/detail/hdf5_types.hpp"
#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

constexpr Index string_block_bytes = Index{1} << 22;
/// A shorter read gains more from the chunks that HDF5 keeps.
constexpr Index least_checked_values = 8192;

/// By default HDF5 clamps an integer that does not fit, and truncates a fraction, without a word.
hid_t exact_conversion() {
  static const hid_t list = [] {
    const hid_t made = H5Pcreate(H5P_DATASET_XFER);
    const auto refuse = [](H5T_conv_except_t kind, hid_t, hid_t, void*, void*, void*) {
      return kind == H5T_CONV_EXCEPT_PRECISION ? H5T_CONV_UNHANDLED : H5T_CONV_ABORT;
    };
    H5Pset_type_conv_cb(made, refuse, nullptr);
    return made;
  }();
  return list;
}

}  // namespace

Dataset::Dataset(Hdf5Id id, Hdf5Place place) : id_(std::move(id)), place_(std::move(place)) {
  const Hdf5Id space(place_.check(H5Dget_space(id_)));
  std::vector<hsize_t> extents(place_.check(H5Sget_simple_extent_ndims(space)));
  place_.check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
  shape_.assign(extents.begin(), extents.end());
  if (place_.writing) return;

  // A header may claim any size, and readers allocate by it. Deflate shrinks at most 1032 times.
  auto claimed = static_cast<double>(H5Tget_size(Hdf5Id(place_.check(H5Dget_type(id_)))));
  for (const hsize_t extent : extents) claimed *= static_cast<double>(extent);
  const hsize_t stored = H5Dget_storage_size(id_);
  if (claimed > 1100.0 * static_cast<double>(stored)) {
    throw input_error("{} has the shape ({}) but only {} bytes of data\nThe file is damaged.", name(),
                      fmt::join(shape_, ", "), stored);
  }
}

Index Dataset::size() const {
  Index product = 1;
  for (const Index extent : shape_) product *= extent;
  return product;
}

std::optional<Element> Dataset::element() const {
  const Hdf5Id type(place_.check(H5Dget_type(id_)));
  const bool is_short = H5Tget_size(type) <= 4;
  if (H5Tget_class(type) == H5T_STRING) return std::nullopt;
  if (H5Tget_class(type) == H5T_FLOAT) return is_short ? Element::float32 : Element::float64;
  return is_short ? Element::int32 : Element::int64;
}

void Dataset::require_shape(const Shape& expected) const {
  const auto matches = [](Index found, Index wanted) { return wanted < 0 || found == wanted; };
  if (std::ranges::equal(shape_, expected, matches)) return;
  std::vector<std::string> wanted;
  for (const Index extent : expected) wanted.push_back(extent < 0 ? "any" : std::to_string(extent));
  throw input_error("{} has the shape ({}), but ({}) is needed", name(), fmt::join(shape_, ", "),
                    fmt::join(wanted, ", "));
}

Index Dataset::grow(Index extra) {
  const Index old_size = shape_[0];
  shape_[0] += extra;
  place_.check(H5Dset_extent(id_, hdf5_sizes(shape_).data()));
  return old_size;
}

std::pair<Hdf5Id, Hdf5Id> Dataset::select(const Shape& start, const Shape& count) const {
  const std::vector<hsize_t> extents = hdf5_sizes(count);
  Hdf5Id in_memory(place_.check(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr)));
  Hdf5Id in_file(place_.check(H5Dget_space(id_)));
  place_.check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, hdf5_sizes(start).data(), nullptr, extents.data(),
                                   nullptr));
  return {std::move(in_memory), std::move(in_file)};
}

void Dataset::read(const Shape& start, const Shape& count, Element element, void* values) const {
  if (std::ranges::count(count, 0) > 0) return;
  if (shape_.size() == 1 && count[0] >= least_checked_values && start[0] + count[0] <= shape_[0]) {
    CheckedChunks chunks;
    {
      const Hdf5Turn turn;
      chunks = {id_, native_type(element), shape_};
    }
    if (chunks.read(id_, start[0], count[0], static_cast<std::byte*>(values))) return;
  }
  const Hdf5Turn turn;
  const auto [in_memory, in_file] = select(start, count);
  const bool integers = element == Element::int32 || element == Element::int64;
  place_.check(H5Dread(id_, native_type(element), in_memory, in_file,
                       integers ? exact_conversion() : H5P_DEFAULT, values));
}

void Dataset::write(const Shape& start, const Shape& count, Element element, const void* values) {
  if (std::ranges::count(count, 0) > 0) return;
  const auto [in_memory, in_file] = select(start, count);
  place_.check(H5Dwrite(id_, native_type(element), in_memory, in_file, H5P_DEFAULT, values));
  place_.check(H5Dflush(id_));  // closing a dataset would hide a full disk
}

std::vector<std::string> Dataset::read_strings() const {
  require_shape({-1});
  const Hdf5Id type(place_.check(H5Dget_type(id_)));
  if (H5Tget_class(type) != H5T_STRING) throw InputError(name() + " does not hold strings");
  const Index block = ceil_div(string_block_bytes, static_cast<Index>(H5Tget_size(type)));
  std::vector<std::string> strings;
  for (Index first = 0; first < shape_[0]; first += block) {
    const Index count = std::min(block, shape_[0] - first);
    const std::pair<Hdf5Id, Hdf5Id> spaces = select({first}, {count});
    const auto read_block = [&](hid_t as, void* buffer) {
      place_.check(H5Dread(id_, as, spaces.first, spaces.second, H5P_DEFAULT, buffer));
    };
    append_strings(type, count, read_block, strings);
  }
  return strings;
}

void Dataset::verify() const {
  const Hdf5Id layout(place_.check(H5Dget_create_plist(id_)));
  const Hdf5Id type(place_.check(H5Dget_type(id_)));
  if (H5Pget_layout(layout) != H5D_CHUNKED || H5Tis_variable_str(type) > 0 || size() == 0)
    return;  // no checksums
  std::vector<hsize_t> chunk(shape_.size());
  place_.check(H5Pget_chunk(layout, static_cast<int>(chunk.size()), chunk.data()));
  // A filter works on whole chunks, so reading one element of each checks it all.
  std::vector<char> element(H5Tget_size(type));
  Shape start(shape_.size(), 0);
  while (start[0] < shape_[0]) {
    const auto [in_memory, in_file] = select(start, Shape(shape_.size(), 1));
    place_.check(H5Dread(id_, type, in_memory, in_file, H5P_DEFAULT, element.data()));
    for (auto axis = shape_.size(); axis-- > 0;) {
      start[axis] += static_cast<Index>(chunk[axis]);
      if (start[axis] < shape_[axis] || axis == 0) break;
      start[axis] = 0;
    }
  }
}

void Dataset::write_chunk(const Shape& start, std::span<std::byte> room, std::size_t bytes) {
  const std::uint32_t checksum = fletcher32(room.first(bytes));
  std::memcpy(&room[bytes], &checksum, sizeof checksum);
  place_.check(
      H5Dwrite_chunk(id_, H5P_DEFAULT, 0, hdf5_sizes(start).data(), bytes + sizeof checksum, room.data()));
}

void Dataset::write_strings(std::span<const std::string> strings) {
  const Hdf5Id type(place_.check(H5Dget_type(id_)));
  const auto width = static_cast<Index>(H5Tget_size(type));
  const Index row = strings.empty() ? 1 : size() / shape_[0];
  const Index block = row * ceil_div(string_block_bytes, row * width);
  Shape start(shape_.size(), 0);
  Shape extents = shape_;
  for (Index first = 0; first < std::ssize(strings); first += block) {
    const Index count = std::min(block, std::ssize(strings) - first);
    std::string cells(count * width, '\0');
    for (Index i = 0; i < count; ++i) std::ranges::copy(strings[first + i], cells.begin() + i * width);
    start[0] = first / row;
    extents[0] = count / row;
    const auto [in_memory, in_file] = select(start, extents);
    place_.check(H5Dwrite(id_, type, in_memory, in_file, H5P_DEFAULT, cells.data()));
  }
  place_.check(H5Dflush(id_));
}

}  // namespace infogeo
