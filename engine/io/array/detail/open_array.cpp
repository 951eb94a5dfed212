// From a specification to a format, which the file's first bytes decide.

#include <filesystem>
#include <fstream>

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/input_path.hpp"
#include "engine/io/source.hpp"

namespace infogeo::arrays {
namespace {

/// The signature may follow a user's block, whose size is a power of two.
bool has_hdf5_signature(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string signature(8, '\0');
  for (Index at = 0; file.seekg(at).read(signature.data(), 8); at = std::max<Index>(2 * at, 512)) {
    if (signature == "\x89HDF\r\n\x1A\n") return true;
  }
  return false;
}

void refuse_other_formats(const std::string& path, std::string_view head) {
  const auto refuse = [&](std::string_view what, std::string_view advice) {
    throw input_error("{} is {}, which cannot be read\n{}", path, what, advice);
  };
  if (head.starts_with("# Created by Octave") || head.starts_with("Octave-1-")) {
    refuse("in Octave's own format", "Write it with save -v7.");
  }
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) {
    refuse("a Python pickle", "Write the array with numpy.save.");
  }
  if (head.starts_with("%%MatrixMarket")) refuse("a Matrix Market file", "Save it as a dense array.");
  const std::string extension = std::filesystem::path(path).extension();
  const bool is_text = head.find('\0') == std::string_view::npos &&
                       head.find_first_of("0123456789") != std::string_view::npos &&
                       !head.starts_with("MATLAB");
  for (const char* binary : {".h5", ".hdf5", ".mat", ".npy", ".npz"}) {
    if (extension == binary && !is_text) {
      refuse_damaged(path, fmt::format("it does not begin as {} files do", binary));
    }
  }
}

ArrayPointer open_by_content(const ArrayRequest& request) {
  if (!request.member.empty() && request.file.memory<FileImage>() != nullptr)
    return open_hdf5(request, false);
  if (ArrayPointer lent = open_memory(request)) return lent;
  if (request.path != "-") require_readable_file(request.path);
  // A pipe can be read only once.
  if (request.path == "-" || !std::filesystem::is_regular_file(request.path)) return open_table(request);

  const std::string head = file_head(request.path, 128);
  if (head.starts_with("\x93NUMPY")) return open_npy(request);
  if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06")) return open_npz(request);
  const std::string mark = head.size() == 128 ? head.substr(124) : "";
  if (mark == std::string_view("\0\1IM", 4) || mark == std::string_view("\1\0MI", 4))
    return open_mat(request);
  if (has_hdf5_signature(request.path)) return open_hdf5(request, head.starts_with("MATLAB 7.3"));
  if (is_mat4(head)) return open_mat(request);
  refuse_other_formats(request.path, head);
  if (ArrayPointer array = open_idx(request)) return array;
  return open_table(request);
}

}  // namespace

ArrayRequest parse_specification(const Source& source) {
  if (source.is_memory()) {
    const auto [whole, member] = source.split_memory();
    return {whole, whole.label(), member};
  }
  const std::string& specification = source.path();
  const auto split_at = [&](std::size_t colon) {
    const std::string path = specification.substr(0, colon);
    return ArrayRequest{source.beside(path), path,
                        colon < specification.size() ? specification.substr(colon + 1) : ""};
  };
  // Both a path and a member may hold colons, so the longest beginning that is a file wins.
  for (std::size_t end = specification.size(); end != std::string::npos && end > 0;
       end = specification.rfind(':', end - 1)) {
    std::error_code ignored;
    const auto status = std::filesystem::status(specification.substr(0, end), ignored);
    if (exists(status) && !is_directory(status)) return split_at(end);
  }
  // No file is there, and the message should name the one that was meant.
  const std::size_t colon = specification.rfind(':');
  const bool follows_extension = std::filesystem::path(specification.substr(0, colon)).has_extension();
  return split_at(follows_extension ? colon : std::string::npos);
}

ArrayPointer open_array(ArrayRequest request) {
  const ArrayForm& form = request.form;
  const bool holds_items = request.member.empty() && !request.labels && form.items < 0 && form.item_rank != 0;
  request.table = table_choices(request.file, holds_items);
  ArrayPointer array = open_by_content(request);
  if (!array->is_table && !(request.table.columns.empty() && request.table.without.empty()))
    throw input_error("{} and {} need a table, which {} is not\nFor one table of several, write {} FILE=A,B.",
                      key("columns"), key("without"), array->name, key("columns"));
  return array;
}

}  // namespace infogeo::arrays
