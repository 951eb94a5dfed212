#include "tests/engine/array_files.hpp"

#include <zlib.h>

#include <numeric>

#include "engine/io/array/labels.hpp"

namespace infogeo::test {
namespace {

std::string little_endian(std::size_t number, int bytes) {
  return bytes_of<std::size_t>({number}).substr(0, bytes);
}

std::string zlib_stream(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
           bytes.size());
  return packed.substr(0, size);
}

}  // namespace

std::vector<double> counting(Index count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0.0);
  return values;
}

std::string npy(const std::string& type, const Shape& shape, const std::string& values, bool fortran) {
  std::string text = "{'descr': " + (type[0] == '[' ? type : "'" + type + "'");
  text += std::string(", 'fortran_order': ") + (fortran ? "True" : "False") + ", 'shape': (";
  for (const Index extent : shape) text += std::to_string(extent) + ", ";
  text += "), }\n";
  return std::string("\x93NUMPY\x02\x00", 8) + little_endian(text.size(), 4) + text + values;
}

std::string zip(const std::vector<std::pair<std::string, std::string>>& files, bool deflated) {
  std::string body;
  std::string directory;
  for (const auto& [name, bytes] : files) {
    const std::string stream = zlib_stream(bytes);
    const std::string stored = deflated ? stream.substr(2, stream.size() - 6) : bytes;
    const std::string about =
        little_endian(20, 4) + little_endian(deflated ? 8 : 0, 6) +
        little_endian(crc32(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()), 4) +
        little_endian(stored.size(), 4) + little_endian(bytes.size(), 4) + little_endian(name.size(), 4);
    directory.append("PK\x01\x02\x14\x03")
        .append(about)
        .append(10, '\0')
        .append(little_endian(body.size(), 4))
        .append(name);
    body.append("PK\x03\x04").append(about).append(name).append(stored);
  }
  return body + directory + "PK\x05\x06" + little_endian(0, 4) + little_endian(files.size() * 0x10001, 4) +
         little_endian(directory.size(), 4) + little_endian(body.size(), 6);
}

std::string mat_element(int type, const std::string& bytes) {
  return little_endian(type, 4) + little_endian(bytes.size(), 4) + bytes +
         std::string(-bytes.size() % 8, '\0');
}

std::string mat_variable(const std::string& name, int kind, const Shape& shape, const std::string& content) {
  const std::vector<std::int32_t> extents(shape.begin(), shape.end());
  return mat_element(14, mat_element(6, little_endian(kind, 8)) + mat_element(5, bytes_of(extents)) +
                             mat_element(1, name) + content);
}

std::string mat_file(const std::vector<std::string>& variables, bool compressed) {
  std::string file = "MATLAB 5.0 MAT-file";
  file.resize(124, ' ');
  file.append("\0\1IM", 4);
  for (const std::string& variable : variables) {
    const std::string stream = zlib_stream(variable);
    file +=
        compressed ? little_endian(15, 4).append(little_endian(stream.size(), 4)).append(stream) : variable;
  }
  return file;
}

std::vector<double> values_of(const ArrayReader& reader, Index block) {
  std::vector<double> values(reader.items() * reader.item_size());
  for (Index first = 0; first < reader.items(); first += block) {
    reader.read(first, std::min(block, reader.items() - first), &values[first * reader.item_size()]);
  }
  return values;
}

std::vector<double> values_of(const std::string& specification, const ArrayForm& form) {
  return values_of(ArrayReader(specification, form));
}

std::string refusal(const std::string& specification, const ArrayForm& form) {
  return input_error([&] { values_of(specification, form); });
}

std::vector<std::string> labels_of(const std::string& specification, Index items) {
  const Labels labels = read_labels(specification, items);
  std::vector<std::string> each;
  for (const std::int32_t code : labels.codes) each.push_back(labels.names[code]);
  return each;
}

}  // namespace infogeo::test
