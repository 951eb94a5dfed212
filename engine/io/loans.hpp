#pragma once

// A program that calls the engine lends it memory in place of files. A loan has a name, which goes wherever a
// path would, so every command has one way in and one way out, and gives the same bits either way.

#include <cstdlib>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "engine/io/array/number_type.hpp"
#include "kernels/core/device.hpp"

namespace infogeo {

struct LentArray {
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

using LentTexts = std::span<const std::string>;

/// A corpus as compressed rows.
struct LentCounts {
  std::span<const Index> offsets;
  std::span<const std::int32_t> words;
  std::span<const std::int32_t> counts;
  Index terms = 0;
  LentTexts vocabulary;  // if it is empty, the words are called by their numbers
  float unit = 1;
};

/// An HDF5 file's bytes.
using LentFile = std::span<const std::byte>;

struct MadeArray {
  std::shared_ptr<void> memory;
  arrays::NumberType type;
  std::vector<Index> shape;
  bool is_on_gpu = false;
  std::vector<std::string> texts;  // if there are any, the values are places among them
};

/// Takes an output: the parts of a result, or else an HDF5 file.
struct LentOutput {
  /// Where a result may be left. Its arrays keep it open.
  std::shared_ptr<Device> gpu;

  std::map<std::string, MadeArray> parts;
  std::unique_ptr<void, decltype(&std::free)> file{nullptr, &std::free};
  std::size_t file_bytes = 0;
};

using Loan = std::variant<LentArray, LentTexts, LentCounts, LentFile, LentOutput>;

/// The loans of one call. They are in force on this thread, in place of any before, for as long as this
/// lives.
class Loans {
 public:
  Loans();
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  ~Loans();

  /// Returns its name: `label` in angle brackets.
  std::string add(const std::string& label, Loan loan);

  static Loan* find(const std::string& name);
  /// Null if `name` is no loan. Throws if it is one of another kind than `needed` describes.
  template <class Kind>
  static Kind* find(const std::string& name, const char* needed) {
    Loan* loan = find(name);
    if (loan != nullptr && !std::holds_alternative<Kind>(*loan)) refuse(name, needed);
    return std::get_if<Kind>(loan);
  }
  [[noreturn]] static void refuse(const std::string& name, const char* needed);

 private:
  std::map<std::string, Loan> loans_;
  Loans* outer_;
};

/// Its size and pieces from all over it, by which ranks can compare their copies.
std::string sample_of(const Loan& loan);

/// Uninitialised, and on large pages where that pays.
std::shared_ptr<void> allocate_on_host(std::size_t bytes);
std::shared_ptr<void> allocate_on_gpu(const std::shared_ptr<Device>& gpu, std::size_t bytes);

}  // namespace infogeo
