// MATLAB's formats before 7.3, through matio. The variable asked for is read whole.

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "engine/io/array/detail/stored_array.hpp"

#ifdef INFOGEO_HAS_MATIO
#include <matio.h>

#include "engine/io/errors.hpp"
#endif

namespace infogeo::arrays {
namespace {

std::uint32_t mat_word(const char* bytes, bool big_endian) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return big_endian ? __builtin_bswap32(word) : word;
}

}  // namespace

bool is_mat4(std::string_view head) {
  if (head.size() < 22) return false;
  const bool big_endian = mat_word(head.data(), false) >= 1000;
  const std::uint32_t type = mat_word(head.data(), big_endian) - (big_endian ? 1000 : 0);
  const std::size_t name_bytes = mat_word(&head[16], big_endian);
  return type <= 52 && type % 10 <= 2 && mat_word(&head[12], big_endian) <= 1 && name_bytes >= 2 &&
         head.find('\0', 20) == 19 + name_bytes;
}

#ifndef INFOGEO_HAS_MATIO

ArrayPointer open_mat(const ArrayRequest& request) {
  throw input_error(
      "{} is in a MATLAB format before 7.3, and this build has no matio to read it\nWrite it with save "
      "-v7.3.",
      request.path);
}

#else

namespace {

using Variable = std::shared_ptr<matvar_t>;

/// matio reports some failures to its log alone.
thread_local std::string matio_complaint;

template <class Char>  // newer versions of matio make it const
void note_complaint(int level, Char* message) {
  if (level <= MATIO_LOG_LEVEL_WARNING && matio_complaint.empty()) matio_complaint = message;
}

Index inflated_size(std::istream& file, Index bytes, const std::string& path) {
  z_stream stream{};
  if (inflateInit(&stream) != Z_OK) throw std::bad_alloc();
  std::vector<char> input(1U << 16U);
  std::vector<Bytef> output(1U << 16U);
  int status = Z_OK;
  while (status == Z_OK) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(input.data());
      stream.avail_in = file.read(input.data(), std::min(bytes, std::ssize(input))).gcount();
      bytes -= stream.avail_in;
    }
    stream.next_out = output.data();
    stream.avail_out = output.size();
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (status != Z_STREAM_END) refuse_damaged(path, "its compressed data is not valid");
  return static_cast<Index>(stream.total_out);
}

/// The bytes that variable number `chosen` of a version 5 file really has. matio reads a file that is cut
/// short as zeros, and stops before zlib's checksum.
Index checked_mat5_bytes(const std::string& path, Index chosen) {
  const bool big_endian = file_head(path, 128).ends_with("MI");
  const auto size = static_cast<Index>(std::filesystem::file_size(path));
  std::ifstream file(path, std::ios::binary);
  Index found = 0;
  for (Index at = 128, number = 0; at < size; ++number) {
    std::array<char, 8> tag{};
    file.seekg(at).read(tag.data(), tag.size());
    const Index bytes = mat_word(&tag[4], big_endian);
    at += 8 + bytes;
    if (at > size) refuse_damaged(path, "it ends inside a variable");
    const bool compressed = mat_word(tag.data(), big_endian) == MAT_T_COMPRESSED;
    if (number == chosen) found = compressed ? inflated_size(file, bytes, path) : bytes;
  }
  return found;
}

/// Checks a file's size for version 4, where a variable is five words, its name and its values.
Index checked_mat4_bytes(const std::string& path) {
  const auto size = static_cast<Index>(std::filesystem::file_size(path));
  std::ifstream file(path, std::ios::binary);
  for (Index at = 0; at < size;) {
    std::string head(20, '\0');
    file.seekg(at).read(head.data(), 20);
    const bool big_endian = mat_word(head.data(), false) >= 1000;
    const auto word = [&](Index i) { return static_cast<double>(mat_word(&head[4 * i], big_endian)); };
    constexpr std::array<double, 10> widths{8, 4, 4, 2, 2, 1};
    const double width = widths[mat_word(head.data(), big_endian) / 10 % 10];
    const double bytes = 20 + word(4) + word(1) * word(2) * (word(3) + 1) * width;
    if (bytes > static_cast<double>(size - at)) refuse_damaged(path, "it ends inside a variable");
    at += static_cast<Index>(bytes);
  }
  return size;
}

Shape mat_shape(const matvar_t& variable) {
  return variable.dims != nullptr ? Shape(variable.dims, variable.dims + variable.rank) : Shape();
}

std::vector<std::string> mat_rows(const matvar_t& variable, const std::string& name) {
  const Shape shape = mat_shape(variable);
  if (variable.class_type != MAT_C_CHAR || shape.size() != 2) {
    throw InputError(name + " holds something other than rows of text\nSave numbers after cell2mat.");
  }
  const auto* bytes = static_cast<const unsigned char*>(variable.data);
  const std::size_t size = bytes != nullptr ? variable.nbytes : 0;
  const std::size_t width = std::clamp<std::size_t>(Mat_SizeOf(variable.data_type), 1, 4);
  std::u32string units;
  for (std::size_t i = 0; i + width <= size; i += width) {
    char32_t unit = 0;
    std::memcpy(&unit, bytes + i, width);
    if (variable.data_type == MAT_T_UTF8 && unit >= 0x80) {  // the shape counts characters
      if (unit < 0xC0 && !units.empty()) {
        units.back() = units.back() << 6U | (unit & 0x3FU);
        continue;
      }
      unit &= unit < 0xE0 ? 0x1FU : 0x0FU;
    }
    units += unit;
  }
  if (std::ssize(units) != product(shape)) refuse_damaged(name, "its text does not fill its shape");
  return char_matrix_rows(units, units.empty() ? std::min<Index>(shape[0], 1) : shape[0]);
}

ArrayPointer mat_texts(matvar_t& variable, const std::string& name) {
  std::vector<std::string> texts;
  if (variable.class_type == MAT_C_CHAR) {
    texts = mat_rows(variable, name);
    const Shape shape{std::ssize(texts)};
    return array_of_texts(name, shape, std::move(texts));
  }
  for (Index i = 0; i < product(mat_shape(variable)); ++i) {
    const matvar_t* cell = Mat_VarGetCell(&variable, static_cast<int>(i));
    if (cell == nullptr) refuse_damaged(name, "a cell is missing");
    const std::vector<std::string> rows = mat_rows(*cell, name);
    if (rows.size() > 1) throw input_error("{}[{}] holds several rows of text", name, i);
    texts.push_back(rows.empty() ? "" : rows[0]);
  }
  return array_of_texts(name, mat_shape(variable), std::move(texts));
}

void require_mat_class(const matvar_t& variable, const std::string& name, bool labels) {
  const matio_classes kind = variable.class_type;
  if (kind == MAT_C_SPARSE) refuse_content(name, "a sparse matrix", "Save it after full().");
  if (variable.isComplex != 0) refuse_complex(name);
  if (kind == MAT_C_CHAR && !labels) refuse_text(name);
  if (kind == MAT_C_CELL && !labels) refuse_content(name, "a cell array", "Save cat(3, cells{:}) instead.");
  if (kind == MAT_C_STRUCT) refuse_content(name, "a struct", "Make its fields variables, with save -struct.");
  if (kind != MAT_C_CHAR && kind != MAT_C_CELL && (kind < MAT_C_DOUBLE || kind > MAT_C_UINT64)) {
    refuse_content(name, "a MATLAB object", "Save it after double(), or labels after cellstr().");
  }
}

}  // namespace

ArrayPointer open_mat(const ArrayRequest& request) {
  const std::string& path = request.path;
  [[maybe_unused]] static const int logging = Mat_LogInitFunc("infogeo", note_complaint);
  const bool old = is_mat4(file_head(path, 128));
  Index present = old ? checked_mat4_bytes(path) : checked_mat5_bytes(path, -1);
  const std::unique_ptr<mat_t, int (*)(mat_t*)> file(Mat_Open(path.c_str(), MAT_ACC_RDONLY), Mat_Close);
  if (!file) refuse_damaged(path, "its header is not valid");

  matio_complaint.clear();
  std::vector<Member> members;
  std::vector<std::pair<Variable, Index> > variables;  // with their numbers in the file
  bool has_objects = false;
  for (Index number = 0; const Variable next{Mat_VarReadNextInfo(file.get()), Mat_VarFree}; ++number) {
    has_objects = has_objects || next->class_type == MAT_C_OPAQUE;
    if (next->name == nullptr || next->name[0] == '\0') continue;  // an object, or the store of them
    members.push_back({next->name, shape_text(mat_shape(*next))});
    variables.emplace_back(next, number);
  }
  const bool found = request.member.empty() ? members.size() == 1 && !has_objects && matio_complaint.empty()
                                            : std::ranges::count(members, request.member, &Member::name) > 0;
  if (!found && has_objects && (!request.member.empty() || members.size() < 2)) {
    throw input_error(
        "{} holds a string array, a table or another MATLAB object, which cannot be read\nName a plain "
        "variable. Save objects after double(), or labels after cellstr().",
        path);
  }
  if (!found && !matio_complaint.empty()) refuse_damaged(path, matio_complaint);
  const auto& [variable, number] = variables[choose_member(request, members, "variable")];

  ArrayInfo info{path + ":" + variable->name, mat_shape(*variable), true, {NumberType::natural, 1}, {}, {}};
  require_mat_class(*variable, info.name, request.labels);
  if (!old) present = checked_mat5_bytes(path, number);
  // MATLAB stores small whole numbers in a byte each, whatever their class.
  if (info.bytes() > present) refuse_damaged(info.name, "it claims the shape " + shape_text(info.shape));
  matio_complaint.clear();
  if (Mat_VarReadDataAll(file.get(), variable.get()) != 0 || !matio_complaint.empty()) {
    refuse_damaged(info.name, matio_complaint.empty() ? "its values are not valid" : matio_complaint);
  }
  const matio_classes kind = variable->class_type;
  if (kind == MAT_C_CHAR || kind == MAT_C_CELL) return mat_texts(*variable, info.name);

  const bool is_signed =
      kind == MAT_C_INT8 || kind == MAT_C_INT16 || kind == MAT_C_INT32 || kind == MAT_C_INT64;
  if (is_signed) info.type.kind = NumberType::integer;
  if (kind == MAT_C_DOUBLE || kind == MAT_C_SINGLE) info.type.kind = NumberType::real;
  info.type.bytes = static_cast<Index>(Mat_SizeOfClass(kind));
  if (static_cast<Index>(variable->nbytes) < info.bytes()) refuse_damaged(info.name, "values are missing");
  return array_in_memory(std::move(info), {variable, variable->data});
}

#endif

}  // namespace infogeo::arrays
