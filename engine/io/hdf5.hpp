#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/io/array/number_type.hpp"
#include "engine/io/attributes.hpp"
#include "engine/io/source.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

class OutputFile;

using Shape = std::vector<Index>;

enum class Element { int32, int64, float32, float64 };

template <class T>
constexpr Element element_of() {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  if constexpr (std::is_integral_v<T>) return sizeof(T) == 4 ? Element::int32 : Element::int64;
  return sizeof(T) == 4 ? Element::float32 : Element::float64;
}

constexpr arrays::NumberType number_type_of(Element element) {
  const bool is_real = element == Element::float32 || element == Element::float64;
  return {is_real ? arrays::NumberType::real : arrays::NumberType::integer,
          element == Element::int32 || element == Element::float32 ? 4 : 8};
}

/// Owns one HDF5 identifier of any kind.
class Hdf5Id {
 public:
  Hdf5Id() = default;
  explicit Hdf5Id(std::int64_t id) : id_(id) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(other.release()) {}
  Hdf5Id& operator=(Hdf5Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Hdf5Id();

  operator std::int64_t() const { return id_; }
  bool is_valid() const { return id_ >= 0; }
  std::int64_t release() { return std::exchange(id_, -1); }

 private:
  std::int64_t id_ = -1;
};

/// Held by any thread that uses HDF5 while another may. It waits only if the library is not thread-safe.
/// Turns may nest.
class Hdf5Turn {
 public:
  Hdf5Turn();

 private:
  std::unique_lock<std::recursive_mutex> lock_;
};

/// A text such as "1.10.8".
std::string hdf5_version();

/// Names an object in messages. A failure to read is bad input; a failure to write is not.
struct Hdf5Place {
  std::string name;
  bool writing = false;

  /// Returns `status`, or throws with HDF5's reason if it is negative.
  std::int64_t check(std::int64_t status) const;
};

class Dataset {
 public:
  Dataset(Hdf5Id id, Hdf5Place place);

  const Shape& shape() const { return shape_; }
  /// The name for messages, such as "file.h5:/x".
  const std::string& name() const { return place_.name; }
  /// The type that holds its numbers, or nothing for strings.
  std::optional<Element> element() const;
  Index size() const;
  /// Throws unless the shape matches; -1 matches any extent.
  void require_shape(const Shape& expected) const;

  void read(const Shape& start, const Shape& count, Element element, void* values) const;
  template <class T>
  void read(const Shape& start, const Shape& count, T* values) const {
    read(start, count, element_of<T>(), values);
  }
  template <class T>
  std::vector<T> read_all() const {
    std::vector<T> values(size());
    read(Shape(shape_.size(), 0), shape_, values.data());
    return values;
  }
  std::vector<std::string> read_strings() const;
  /// Reads every chunk, so that a wrong checksum shows.
  void verify() const;

  template <class T>
  void write(const Shape& start, const Shape& count, const T* values) {
    write(start, count, element_of<T>(), values);
  }
  /// Faster, for a whole chunk of a dataset from `create_dataset`, which has the same type. `values` has the
  /// chunk's shape, even at the dataset's edge; the call borrows room at its end.
  template <class T>
  void write_chunk(const Shape& start, std::vector<T>& values) {
    values.emplace_back();
    write_chunk(start, std::as_writable_bytes(std::span(values)), (values.size() - 1) * sizeof(T));
    values.pop_back();
  }
  /// Lengthens a vector made by `create_growing`.
  template <class T>
  void append(const std::vector<T>& values) {
    const Index start = grow(std::ssize(values));
    write({start}, {std::ssize(values)}, values.data());
  }
  void write_strings(std::span<const std::string> strings);

 private:
  Index grow(Index extra);
  std::pair<Hdf5Id, Hdf5Id> select(const Shape& start, const Shape& count) const;
  void write(const Shape& start, const Shape& count, Element element, const void* values);
  void write_chunk(const Shape& start, std::span<std::byte> room, std::size_t bytes);

  Hdf5Id id_;
  Hdf5Place place_;
  Shape shape_;
};

/// About 1 MiB of consecutive values: whole rows where they fit, divided evenly so that the last chunk wastes
/// little.
Shape even_chunk(const Shape& shape, Index element_bytes);

/// What one of our files holds. A release reads every version up to its own.
struct FileFormat {
  const char* name;
  std::int64_t version;
  const char* description;
};

/// A file is either read or written, never changed in place, so it needs no lock. Data and the structure that
/// locates it carry checksums.
class Hdf5File {
 public:
  static Hdf5File open(const Source& source);
  /// Also checks the `format` and `format_version` attributes.
  static Hdf5File open(const Source& source, const FileFormat& format);
  /// Messages call the file `name`.
  static Hdf5File create(const std::filesystem::path& path, const std::string& name,
                         const FileFormat& format);
  /// Creates the output's draft.
  static Hdf5File create(const OutputFile& output, const FileFormat& format);

  void flush();
  /// Reports what a destructor could not: that the last bytes did not reach the file.
  void close();
  /// Sends what is written to the disk and frees its pages, so that a large file neither evicts the inputs
  /// from the system's cache nor counts against the job's memory.
  void release_pages() const;

  const std::string& name() const { return place_.name; }
  /// For the code in engine/io that reads other programs' files.
  std::int64_t id() const { return id_; }
  bool has(const std::string& object) const;
  std::vector<std::string> dataset_names() const;
  Dataset dataset(const std::string& path) const;
  void verify() const {
    for (const std::string& path : dataset_names()) dataset(path).verify();
  }

  /// Makes its group too if need be. An empty `chunk` picks one of about 1 MiB.
  Dataset create_dataset(const std::string& path, Element element, const Shape& shape, Shape chunk = {});
  Dataset create_growing(const std::string& path, Element element, Index chunk);
  template <class T>
  void write(const std::string& path, const std::vector<T>& values, const Shape& shape = {}) {
    const Shape extents = shape.empty() ? Shape{std::ssize(values)} : shape;
    create_dataset(path, element_of<T>(), extents).write(Shape(extents.size(), 0), extents, values.data());
  }
  /// UTF-8 of one fixed width, since HDF5 cannot checksum strings of varying length.
  void write_strings(const std::string& path, std::span<const std::string> strings, Shape shape = {});

  /// Single values alone; arrays are left out.
  Attributes attributes(const std::string& object = "/") const;
  Shape array_attribute(const std::string& object, const std::string& key) const;
  /// Throws if the attribute is missing or of another type.
  template <class T>
  T attribute(const std::string& key, const std::string& object = "/") const {
    return std::get<T>(attribute_like(object, key, T{}));
  }
  /// Makes `object` as a group if it does not exist.
  void set_attributes(const Attributes& attributes, const std::string& object = "/");
  void set_array_attribute(const std::string& object, const std::string& key, const Shape& values);

 private:
  Hdf5File(Hdf5Id id, Hdf5Place place) : id_(std::move(id)), place_(std::move(place)) {}

  static Hdf5File create_with(const Hdf5Id& access, const std::filesystem::path& path,
                              const std::string& name, const FileFormat& format);
  Hdf5Place place_of(const std::string& object) const { return {place_.name + ":" + object, place_.writing}; }
  Dataset create_chunked(const std::string& path, std::int64_t type, const Shape& shape, const Shape& chunk,
                         bool growing, bool compressed);
  Value attribute_like(const std::string& object, const std::string& key, const Value& example) const;

  Hdf5Id id_;
  Hdf5Place place_;
};

}  // namespace infogeo
