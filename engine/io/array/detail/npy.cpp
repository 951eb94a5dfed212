// NumPy's .npy, versions 1 to 3: a Python dictionary as text, then the values.

#include <algorithm>
#include <cstring>

#include "engine/io/array/detail/stored_array.hpp"
#include "engine/io/errors.hpp"
#include "engine/io/text/line_reader.hpp"
#include "engine/io/text/numbers.hpp"

namespace infogeo::arrays {
namespace {

constexpr Index longest_npy_header = Index{1} << 17;

struct NpyHeader {
  ArrayInfo info;
  Index data_offset = 0;
  char letter = 0;  // of the type, as in the 'f' of '<f8'

  bool is_text() const { return letter == 'S' || letter == 'U'; }
};

/// The text from a key's value to the dictionary's end.
std::string_view npy_entry(std::string_view dictionary, std::string_view key, const std::string& name) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) refuse_damaged(name, fmt::format("its header lacks '{}'", key));
  return trim(dictionary.substr(colon + 1));
}

Shape npy_shape(std::string_view text, const std::string& name) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) refuse_damaged(name, "its shape is not valid");
  Shape shape;
  for (text = trim(text.substr(1, end - 1)); !text.empty();) {
    const std::size_t comma = std::min(text.find(','), text.size());
    std::string_view digits = trim(text.substr(0, comma));
    if (digits.ends_with('L')) digits.remove_suffix(1);  // from Python 2
    shape.push_back(parse_number<Index>(digits).value_or(-1));
    if (shape.back() < 0) refuse_damaged(name, "its shape is not valid");
    text = trim(text.substr(std::min(comma + 1, text.size())));
  }
  return shape;
}

void set_npy_type(NpyHeader& header, std::string_view text, bool labels) {
  const std::string& name = header.info.name;
  if (text.starts_with('[')) refuse_content(name, "records", "Save one field, or a plain array of them all.");
  if (text.size() < 4) refuse_damaged(name, "its type is not valid");
  const std::string_view code = text.substr(1, text.find(text[0], 1) - 1);
  if (code.size() < 2) refuse_damaged(name, "its type is not valid");
  header.letter = code[1];
  if (header.letter == 'c') refuse_complex(name);
  if (header.letter == 'O') {
    refuse_content(name, "pickled Python objects",
                   labels ? "Save it after .astype(str) or .astype(int)."
                          : "Save it after numpy.stack or .astype(float).");
  }
  if (header.is_text() && !labels) refuse_text(name);
  const Index size = parse_number<int>(code.substr(2)).value_or(0);
  const bool whole = header.letter == 'i' || header.letter == 'u' || header.letter == 'b';
  const bool usual_size = size == 2 || size == 4 || size == 8 || (size == 1 && whole);
  const bool known = header.is_text() ? size > 0 : usual_size && (whole || header.letter == 'f');
  if (!known) {
    refuse_content(name, fmt::format("values of the type '{}'", excerpt(code)),
                   "Save it after .astype(float).");
  }
  const NumberType::Kind whole_kind = header.letter == 'i' ? NumberType::integer : NumberType::natural;
  header.info.type = {whole ? whole_kind : NumberType::real, header.letter == 'U' ? 4 * size : size,
                      code[0] == '>'};
}

NpyHeader parse_npy_header(const std::string& name, std::string_view bytes, bool labels) {
  if (bytes.size() < 12 || !bytes.starts_with("\x93NUMPY")) refuse_damaged(name, "it has no whole header");
  if (bytes[6] < 1 || bytes[6] > 3) {
    throw input_error("{} has .npy version {}, and this program reads up to 3", name, +bytes[6]);
  }
  const Index length_bytes = bytes[6] == 1 ? 2 : 4;
  Index length = 0;
  std::memcpy(&length, &bytes[8], length_bytes);
  NpyHeader header;
  header.info.name = name;
  header.data_offset = 8 + length_bytes + length;
  if (header.data_offset > std::ssize(bytes)) refuse_damaged(name, "it has no whole header");

  const std::string_view dictionary = bytes.substr(8 + length_bytes, length);
  set_npy_type(header, npy_entry(dictionary, "descr", name), labels);
  const std::string_view order = npy_entry(dictionary, "fortran_order", name);
  header.info.column_major = order.starts_with("True");
  if (!header.info.column_major && !order.starts_with("False"))
    refuse_damaged(name, "its order is not valid");
  header.info.shape = npy_shape(npy_entry(dictionary, "shape", name), name);
  return header;
}

/// Bytes beyond the shape are further arrays, or rows that were appended; either would be lost unnoticed.
void require_npy_size(const NpyHeader& header, Index file_bytes) {
  const ArrayInfo& info = header.info;
  const Index present = file_bytes - header.data_offset;
  if (present == info.bytes()) return;
  const std::string reason = fmt::format("the shape {} needs {} bytes, and there are {}",
                                         shape_text(info.shape), info.bytes(), present);
  if (present < info.bytes()) refuse_damaged(info.name, reason);
  throw input_error("cannot read {}: {}\nIf arrays were saved one after another, join them first.", info.name,
                    reason);
}

ArrayPointer npy_texts(const NpyHeader& header, std::string_view data) {
  const ArrayInfo& info = header.info;
  std::vector<std::string> texts;
  for (; !data.empty(); data.remove_prefix(info.type.bytes)) {
    const std::string_view cell = data.substr(0, info.type.bytes);
    if (header.letter == 'S') {
      texts.emplace_back(cell.substr(0, cell.find_last_not_of('\0') + 1));
      continue;
    }
    std::u32string units(cell.size() / 4, 0);
    std::memcpy(units.data(), cell.data(), cell.size());
    for (char32_t& unit : units) unit = info.type.big_endian ? __builtin_bswap32(unit) : unit;
    texts.push_back(utf8_from(units));
  }
  return array_of_texts(info.name, info.shape, std::move(texts));
}

}  // namespace

ArrayPointer npy_from_bytes(const std::string& name, std::string bytes, bool labels) {
  const NpyHeader header = parse_npy_header(name, bytes, labels);
  require_npy_size(header, std::ssize(bytes));
  if (header.is_text()) return npy_texts(header, std::string_view(bytes).substr(header.data_offset));
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return array_in_memory(header.info, {owner, owner->data() + header.data_offset});
}

ArrayPointer open_npy(const ArrayRequest& request) {
  const std::string& path = request.path;
  if (!request.member.empty()) {
    throw input_error("{} holds one array, which has no name\nLeave out ':{}'.", path, request.member);
  }
  const NpyHeader header = parse_npy_header(path, file_head(path, longest_npy_header), request.labels);
  const auto size = static_cast<Index>(std::filesystem::file_size(path));
  require_npy_size(header, size);
  if (header.is_text()) return npy_from_bytes(path, file_head(path, size), true);
  return array_in_file(header.info, path, header.data_offset);
}

}  // namespace infogeo::arrays
