#pragma once

// Where data comes from and where results go: files, or the memory of a program that calls the engine. Only
// the readers and writers tell them apart, so a command gives the same bits either way.

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/io/array/number_type.hpp"
#include "kernels/core/view.hpp"

namespace infogeo {

class Device;
struct TableOptions;

struct MemoryArray {
  const std::byte* data = nullptr;  // the value whose indices are all 0
  arrays::NumberType type;
  std::vector<Index> shape;
  std::vector<Index> strides;  // in bytes
  Device* gpu = nullptr;       // in whose memory it lies; null for the host's
  std::vector<std::string> headings;

  bool is_packed(bool column_major = false) const;
  /// The bytes that it spans, counted from `data`.
  std::pair<Index, Index> reach() const;
};

using MemoryTexts = std::span<const std::string>;

/// A corpus as compressed rows.
struct MemoryCounts {
  std::span<const Index> offsets;
  std::span<const std::int32_t> words;
  std::span<const std::int32_t> counts;
  Index terms = 0;
  MemoryTexts vocabulary;  // if it is empty, the words are called by their numbers
  float unit = 1;
};

/// An HDF5 file's bytes.
using FileImage = std::span<const std::byte>;

struct MadeArray {
  std::shared_ptr<void> memory;
  arrays::NumberType type;
  std::vector<Index> shape;
  bool is_on_gpu = false;
  std::vector<std::string> texts;  // if there are any, the values are places among them
};

/// Takes an output: the parts of a result, or else an HDF5 file.
struct MemoryOutput {
  /// Where a result may be left. Its arrays keep it open.
  std::shared_ptr<Device> gpu;

  std::map<std::string, MadeArray> parts;
  std::unique_ptr<void, decltype(&std::free)> file{nullptr, &std::free};
  std::size_t file_bytes = 0;
};

/// An input: a file, or a caller's memory. Copies share the memory's description, and never own the values.
class Source {
 public:
  using Memory = std::variant<MemoryArray, MemoryTexts, MemoryCounts, FileImage>;

  /// An input that was not given.
  Source() = default;
  /// A file. For an array, the path may be followed by a colon and a dataset, variable or column.
  Source(std::string path) : label_(std::move(path)) {}                 // NOLINT(google-explicit-constructor)
  Source(const char* path) : Source(std::string(path)) {}               // NOLINT(google-explicit-constructor)
  Source(const std::filesystem::path& path) : Source(path.string()) {}  // NOLINT(google-explicit-constructor)
  Source(std::string label, std::shared_ptr<const Memory> memory)
      : label_(std::move(label)), memory_(std::move(memory)) {}

  /// What messages and reports call it.
  const std::string& label() const { return label_; }
  bool empty() const { return label_.empty(); }
  bool is_memory() const { return memory_ != nullptr; }
  /// Throws for memory, which whoever asks cannot read.
  const std::string& path() const;

  /// Null unless it is memory of this kind.
  template <class Kind>
  const Kind* memory() const {
    return std::get_if<Kind>(memory_.get());
  }
  /// Null for a file. Throws for memory of another kind than `needed` describes.
  template <class Kind>
  const Kind* memory(const char* needed) const {
    if (is_memory() && memory<Kind>() == nullptr) refuse(needed);
    return memory<Kind>();
  }
  /// A dataset, variable or column of this input.
  Source member(const std::string& name) const;
  /// Another file, to be read in the same way.
  Source beside(std::string path) const;
  /// For memory: the input that `member` was called on and the name that it was given, or else this and "".
  std::pair<Source, std::string> split_memory() const;
  /// For memory: its size and pieces from all over it, by which ranks can compare their copies.
  std::string sample() const;

  /// How to read it if it is a table; null for the defaults.
  const TableOptions* table() const { return table_.get(); }
  void read_tables_with(std::shared_ptr<const TableOptions> options) { table_ = std::move(options); }

  bool operator==(const Source& other) const { return label_ == other.label_ && memory_ == other.memory_; }

 private:
  [[noreturn]] void refuse(const char* needed) const;

  std::string label_;
  std::shared_ptr<const Memory> memory_;
  std::string member_;
  std::shared_ptr<const TableOptions> table_;
};

/// An output: a file, or a caller's memory.
struct Sink {
  std::string label;  // a file's path; empty if there is no output
  bool overwrite = false;
  std::shared_ptr<MemoryOutput> memory;

  bool empty() const { return label.empty(); }
  /// What was written there, to be read again.
  Source as_source() const;
};

/// Uninitialised, and on large pages where that pays.
std::shared_ptr<void> allocate_on_host(std::size_t bytes);
std::shared_ptr<void> allocate_on_gpu(const std::shared_ptr<Device>& gpu, std::size_t bytes);

}  // namespace infogeo

template <>
struct fmt::formatter<infogeo::Source> : formatter<string_view> {
  auto format(const infogeo::Source& source, format_context& context) const {
    return formatter<string_view>::format(source.label(), context);
  }
};
