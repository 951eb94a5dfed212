#include "engine/io/array/result_writer.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/io/array/detail/result_formats.hpp"
#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/errors.hpp"

namespace infogeo {
namespace {

bool has_suffix(const std::string& path, std::string_view suffix) {
  return path.size() >= suffix.size() &&
         strncasecmp(path.data() + path.size() - suffix.size(), suffix.data(), suffix.size()) == 0;
}

}  // namespace

bool names_csv(const std::string& path) { return has_suffix(path, ".csv") || has_suffix(path, ".csv.gz"); }

std::unique_ptr<ResultWriter> ResultWriter::open(const Sink& output, const std::vector<Source>& inputs,
                                                 ResultLayout layout) {
  if (output.memory) return arrays::open_memory_result(*output.memory, std::move(layout));
  for (const char* other : {".npz", ".npy.gz", ".mat", ".txt", ".tsv", ".json", ".xlsx", ".parquet"}) {
    if (has_suffix(output.label, other)) {
      throw input_error("cannot write {} files\nEnd the output's name in .h5, .npy, .csv or .csv.gz.", other);
    }
  }
  std::vector<Source> paths;
  for (const Source& input : inputs) paths.push_back(array_file(input));
  if (names_csv(output.label)) return arrays::open_csv_result(output, paths, std::move(layout));
  if (has_suffix(output.label, ".npy")) return arrays::open_npy_result(output, paths, std::move(layout));
  return arrays::open_hdf5_result(output, paths, std::move(layout));
}

namespace arrays {

PartWriter::PartWriter(ResultLayout layout) : layout_(std::move(layout)) {
  if (layout_.parts.empty()) throw Error("a result needs a part");
  if (!layout_.ids.empty() && std::ssize(layout_.ids) != product(layout_.batch_shape)) {
    throw Error("a result needs an id for every item, or none");
  }
  for (const ResultPart& part : layout_.parts)
    bytes_left_.push_back(product(whole_shape(part)) * value_bytes(part));
}

Shape PartWriter::whole_shape(const ResultPart& part) const {
  Shape shape = part.per_item ? layout_.batch_shape : Shape();
  shape.insert(shape.end(), part.shape.begin(), part.shape.end());
  return shape.empty() ? Shape{1} : shape;
}

void PartWriter::add_attributes(const Attributes& attributes) {
  for (const auto& [key, value] : attributes) layout_.attributes.insert_or_assign(key, value);
}

void PartWriter::append_bytes(const std::string& part, std::span<const std::byte> bytes) {
  const std::size_t place = std::ranges::find(layout_.parts, part, &ResultPart::name) - layout_.parts.begin();
  if (place == layout_.parts.size() || std::ssize(bytes) > bytes_left_[place] ||
      std::ssize(bytes) % value_bytes(layout_.parts[place]) != 0) {
    throw Error(fmt::format("the result has no room for {} more bytes of '{}'", bytes.size(), part));
  }
  bytes_left_[place] -= std::ssize(bytes);
  if (!bytes.empty()) write(place, bytes);
}

void PartWriter::finish() {
  for (std::size_t part = 0; part < bytes_left_.size(); ++part) {
    if (bytes_left_[part] == 0) continue;
    throw Error(
        fmt::format("the result lacks {} bytes of '{}'", bytes_left_[part], layout_.parts[part].name));
  }
  publish();
}

Index value_bytes(const ResultPart& part) {
  return part.texts.empty() && (part.element == Element::int64 || part.element == Element::float64) ? 8 : 4;
}

std::vector<std::int32_t> text_places(const ResultPart& part, std::span<const std::byte> bytes) {
  std::vector<std::int32_t> places(bytes.size() / sizeof(std::int32_t));
  std::memcpy(places.data(), bytes.data(), bytes.size());
  for (const std::int32_t place : places) {
    if (place < -1 || place >= std::ssize(part.texts))
      throw Error(fmt::format("'{}' has no text {}", part.name, place));
  }
  return places;
}

Sink output_beside(const Sink& output, const std::string& part) {
  Sink beside = output;
  beside.label.insert(output.label.size() - (has_suffix(output.label, ".gz") ? 7 : 4), "." + part);
  return beside;
}

std::vector<std::string> stale_side_files(const Sink& output, const Inputs& inputs,
                                          const std::vector<std::string>& written) {
  constexpr std::array parts = {"status",
                                "second_status",
                                "actions",
                                "base",
                                "centres",
                                "covariance",
                                "directions",
                                "distance",
                                "distance_before",
                                "files",
                                "fold",
                                "image",
                                "index",
                                "indices",
                                "labels",
                                "length",
                                "log_density",
                                "map",
                                "mean",
                                "neighbour",
                                "observations",
                                "phase",
                                "probabilities",
                                "projection",
                                "responsibilities",
                                "rewards",
                                "share",
                                "shares",
                                "shrinkage",
                                "singular_values",
                                "source",
                                "template",
                                "tile",
                                "variances",
                                "warps"};
  std::error_code absent;
  std::vector<std::string> stale;
  for (const std::string part : parts) {
    const std::string path = output_beside(output, part).label;
    const auto is_it = [&](const Source& input) {
      return !input.is_memory() && std::filesystem::equivalent(input.path(), path, absent);
    };
    if (std::ranges::count(written, part) > 0 || !std::filesystem::exists(path, absent)) continue;
    // Only a status is surely ours. A user may keep data.labels.npy beside data.npy.
    const bool is_status = part.ends_with("status");
    if (!is_status && (!std::filesystem::exists(output.label, absent) || std::ranges::any_of(inputs, is_it)))
      continue;
    if (!is_status || !output.overwrite || std::ranges::any_of(inputs, is_it))
      throw input_error(
          "{} would seem part of {}, and this run does not write it\nRemove it, or give {} another name.",
          path, output.label, key("output"));
    stale.push_back(path);
  }
  return stale;
}

std::vector<std::string> numbered_headings(const std::string& stem, const Shape& shape) {
  std::vector<std::string> headings{stem};
  for (const Index extent : shape) {
    std::vector<std::string> longer;
    for (const std::string& heading : headings) {
      for (Index i = 0; i < extent; ++i) longer.push_back(fmt::format("{}_{}", heading, i));
    }
    headings = std::move(longer);
  }
  return headings;
}

}  // namespace arrays
}  // namespace infogeo
