#pragma once

#include <memory>
#include <string_view>

#include "engine/io/hdf5.hpp"
#include "engine/io/output_file.hpp"

struct archive;

namespace infogeo {

/// Streams scalars and vectors into NumPy's zip of arrays.
class NpzWriter {
 public:
  explicit NpzWriter(const OutputFile& output);

  /// `type` is NumPy's, such as i4.
  void begin(const std::string& name, const std::string& type, const Shape& shape);
  void write(std::string_view bytes);
  void finish();

 private:
  void check(Index status) const;

  const OutputFile& output_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace infogeo
