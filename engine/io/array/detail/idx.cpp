// MNIST's format: two zero bytes, a type, the number of axes, their extents, the values; all big-endian.

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/byte_source.hpp"
#include "engine/io/errors.hpp"

namespace infogeo::arrays {
namespace {

std::optional<NumberType> idx_type(std::string_view head) {
  if (head.size() < 4 || head[0] != 0 || head[1] != 0 || head[3] < 1 || head[3] > 32) return std::nullopt;
  switch (head[2]) {
    case 0x08:
      return NumberType{NumberType::natural, 1};
    case 0x09:
      return NumberType{NumberType::integer, 1};
    case 0x0B:
      return NumberType{NumberType::integer, 2, true};
    case 0x0C:
      return NumberType{NumberType::integer, 4, true};
    case 0x0D:
      return NumberType{NumberType::real, 4, true};
    case 0x0E:
      return NumberType{NumberType::real, 8, true};
    default:
      return std::nullopt;
  }
}

}  // namespace

ArrayPointer open_idx(const ArrayRequest& request) {
  ByteSource source(request.path);
  const auto owner = std::make_shared<std::string>();
  std::string& bytes = *owner;
  const auto read_up_to = [&](Index size) {
    while (std::ssize(bytes) < size && source.append_to(bytes)) {
    }
    return std::ssize(bytes) >= size;
  };
  read_up_to(4);
  const std::optional<NumberType> type = idx_type(bytes);
  if (!type) return nullptr;
  if (!request.member.empty())
    throw input_error("{} is an IDX file, which has no '{}'\nGive the file alone.", request.path,
                      request.member);

  ArrayInfo info{.name = request.path, .type = *type};
  const Index header = 4 + 4 * Index{bytes[3]};
  if (!read_up_to(header)) refuse_damaged(info.name, "its IDX header is cut short");
  for (Index at = 4; at < header; ++at) {
    if (at % 4 == 0) info.shape.push_back(0);
    info.shape.back() = 256 * info.shape.back() + static_cast<unsigned char>(bytes[at]);
  }
  const bool is_plain = file_head(request.path, header) == std::string_view(bytes).substr(0, header);
  if (!is_plain) read_up_to(header + info.bytes() + 1);
  const Index present =
      (is_plain ? static_cast<Index>(std::filesystem::file_size(request.path)) : std::ssize(bytes)) - header;
  if (present != info.bytes()) {
    refuse_damaged(info.name,
                   fmt::format("the IDX shape {} needs {} bytes, and there are {}", shape_text(info.shape),
                               info.bytes(), present < info.bytes() ? std::to_string(present) : "more"));
  }
  return is_plain ? array_in_file(std::move(info), request.path, header)
                  : array_in_memory(std::move(info), {owner, bytes.data() + header});
}

}  // namespace infogeo::arrays
