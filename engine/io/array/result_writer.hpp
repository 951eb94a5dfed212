#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/io/hdf5.hpp"
#include "engine/io/output_file.hpp"

namespace infogeo {

class Device;

/// One array of a result. In HDF5 it is the dataset /name. Beside `out.npy` it is `out.name.npy`. In a CSV
/// file it is some of the columns, or `out.name.csv` if it does not run over the items.
struct ResultPart {
  std::string name;
  Element element = Element::float64;
  Shape shape;  // of an item's share, or of the whole if not `per_item`
  bool per_item = true;
  /// A CSV file's headings. By default the name and the indices, as in `result_0_1`.
  std::vector<std::string> columns;
  /// If given, the part is text: `append` takes int32 places in this list, and -1 for an empty text.
  std::vector<std::string> texts;
  /// If one of its axes runs over a table's columns, their names. HDF5 keeps them as /name_columns.
  std::vector<std::string> input_columns;
};

struct ResultLayout {
  Shape batch_shape;               // empty for a lone item
  std::vector<ResultPart> parts;   // the first is "result"
  std::string item_name = "item";  // "document" gives the CSV column `document` and the dataset /document_ids
  std::vector<std::string> ids;    // one per item, or none
  Attributes attributes;
};

/// Streams a result to HDF5, .npy, .csv[.gz] or memory, as the output's name says. One thread at a time may
/// use it.
class ResultWriter {
 public:
  /// Checks that every file can be written, fits on the disk and is none of `inputs`.
  static std::unique_ptr<ResultWriter> open(const Sink& output, const std::vector<Source>& inputs,
                                            ResultLayout layout);
  virtual ~ResultWriter() = default;

  /// The next values of a part, of its element type. Parts may take turns in any order.
  template <class Values>
  void append(const std::string& part, const Values& values) {
    append_bytes(part, std::as_bytes(std::span(values)));
  }
  /// The device's memory for the whole first part, to be filled in place of appending. Null unless the result
  /// is to stay there.
  virtual void* hand_over_result(const Device& /*device*/) { return nullptr; }
  /// For what is known only at the end. Only HDF5 keeps attributes.
  virtual void add_attributes(const Attributes& attributes) = 0;
  /// Publishes the files, the main one last. Every part must be complete.
  virtual void finish() = 0;

 private:
  virtual void append_bytes(const std::string& part, std::span<const std::byte> bytes) = 0;
};

bool names_csv(const std::string& path);

}  // namespace infogeo
