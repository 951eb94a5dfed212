#pragma once

#include "engine/io/array/result_writer.hpp"
#include "engine/io/source.hpp"

namespace infogeo::arrays {

/// What the formats share: the layout, and the check that each part gets exactly its values.
class PartWriter : public ResultWriter {
 public:
  void add_attributes(const Attributes& attributes) final;
  void finish() final;

 protected:
  explicit PartWriter(ResultLayout layout);

  const ResultLayout& layout() const { return layout_; }
  /// With the batch's axes, and never empty.
  Shape whole_shape(const ResultPart& part) const;

  void count_as_written(std::size_t part) { bytes_left_[part] = 0; }

  virtual void write(std::size_t part, std::span<const std::byte> bytes) = 0;
  virtual void publish() = 0;

 private:
  void append_bytes(const std::string& part, std::span<const std::byte> bytes) final;

  ResultLayout layout_;
  std::vector<Index> bytes_left_;
};

using Inputs = std::vector<Source>;

std::unique_ptr<ResultWriter> open_hdf5_result(const Sink& output, const Inputs& inputs, ResultLayout layout);
std::unique_ptr<ResultWriter> open_npy_result(const Sink& output, const Inputs& inputs, ResultLayout layout);
std::unique_ptr<ResultWriter> open_csv_result(const Sink& output, const Inputs& inputs, ResultLayout layout);
std::unique_ptr<ResultWriter> open_memory_result(MemoryOutput& output, ResultLayout layout);

/// The size of one value as it is appended.
Index value_bytes(const ResultPart& part);
/// The places in a text part's list that `bytes` hold.
std::vector<std::int32_t> text_places(const ResultPart& part, std::span<const std::byte> bytes);

/// `out.part.npy` for `out.npy`.
Sink output_beside(const Sink& output, const std::string& part);

/// An earlier run's parts beside the output, other than those to be `written`, which must go when it is
/// replaced. Throws at one that could be the user's own.
std::vector<std::string> stale_side_files(const Sink& output, const Inputs& inputs,
                                          const std::vector<std::string>& written);

/// `stem`_0_0, `stem`_0_1 and so on; `stem` alone for an empty shape.
std::vector<std::string> numbered_headings(const std::string& stem, const Shape& shape);

/// A .npy file's start in version 1.0, padded so that the values are aligned. `type` is such as f4.
std::string npy_preamble(const std::string& type, const Shape& shape);

}  // namespace infogeo::arrays
