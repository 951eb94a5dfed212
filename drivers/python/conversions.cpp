#include "drivers/python/conversions.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

namespace infogeo::python {
namespace {

using Code = nb::dlpack::dtype_code;

/// In the order of ValueType::Kind.
constexpr std::array codes = {Code::Float, Code::Int, Code::UInt};

template <class T>
std::span<const T> vector_in(nb::handle object) {
  const auto array =
      nb::cast<nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>>(object, false);
  return {array.data(), array.size()};
}

nb::list text_list(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_python(text));
  return list;
}

}  // namespace

HeldOptions::HeldOptions(const nb::list& options) {
  for (const nb::handle option : options) {
    objects_.push_back(nb::borrow(option));
    options_.push_back(
        {nb::cast<std::string>(option[0]), convert(option[1]), nb::cast<std::string>(option[2])});
  }
}

// The forms are those of `Value` in _core.pyi.
Option::Value HeldOptions::convert(nb::handle value) {
  if (value.is_none()) return InMemory();
  if (nb::isinstance<nb::bytes>(value)) {
    const auto text = nb::borrow<nb::bytes>(value);
    return std::string(text.c_str(), text.size());
  }
  const auto kind = nb::cast<std::string>(value[0]);
  if (kind == "texts") return nb::cast<std::vector<std::string>>(value[1]);
  if (kind == "file") return File{std::as_bytes(vector_in<std::uint8_t>(value[1]))};
  if (kind == "counts") {
    return Counts{vector_in<std::int64_t>(value[1]),
                  vector_in<std::int32_t>(value[2]),
                  vector_in<std::int32_t>(value[3]),
                  nb::cast<std::int64_t>(value[4]),
                  nb::cast<std::vector<std::string>>(value[5]),
                  nb::cast<int>(value[6])};
  }
  ArrayView view = view_of(arrays_.emplace_back(nb::cast<AnyArray>(value[1], false)));
  view.columns = nb::cast<std::vector<std::string>>(value[2]);
  return view;
}

ArrayView view_of(const AnyArray& array) {
  const auto code = static_cast<Code>(array.dtype().code);
  const auto* kind = std::ranges::find(codes, code == Code::Bool ? Code::UInt : code);
  if (kind == codes.end() || array.dtype().lanes != 1)
    throw nb::type_error("the array's numbers must be integers, float16, float32 or float64");
  ArrayView view;
  view.data = array.data();
  view.type = {static_cast<ValueType::Kind>(kind - codes.begin()), array.dtype().bits / 8};
  view.shape.assign(array.shape_ptr(), array.shape_ptr() + array.ndim());
  view.strides.assign(array.stride_ptr(), array.stride_ptr() + array.ndim());
  const int device = array.device_type();
  if (device == nb::device::cuda::value || device == nb::device::cuda_managed::value)
    view.gpu = array.device_id();
  return view;
}

nb::object to_python(const Array& array) {
  const nb::capsule owner(new std::shared_ptr<void>(array.memory),
                          [](void* memory) noexcept { delete static_cast<std::shared_ptr<void>*>(memory); });
  const std::vector<std::size_t> shape(array.shape.begin(), array.shape.end());
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(codes.at(array.type.kind)),
                               static_cast<std::uint8_t>(8 * array.type.bytes), 1};
  void* data = array.memory.get();
  if (!array.gpu)
    return nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, type).cast();
  return nb::ndarray<nb::array_api>(data, shape.size(), shape.data(), owner, nullptr, type,
                                    nb::device::cuda::value, *array.gpu)
      .cast();
}

nb::tuple to_python(const Result& result) {
  nb::dict arrays;
  nb::dict texts;
  nb::dict files;
  for (const auto& [name, array] : result.arrays) arrays[name.c_str()] = to_python(array);
  for (const auto& [name, list] : result.texts) texts[name.c_str()] = text_list(list);
  for (const auto& [name, file] : result.files) {
    Array bytes;
    bytes.type = ValueType::of<std::uint8_t>();
    bytes.shape = {std::ssize(file.bytes)};
    bytes.memory = {file.memory, const_cast<std::byte*>(file.bytes.data())};
    files[name.c_str()] = to_python(bytes);
  }
  nb::list warnings;
  for (const std::string& message : result.warning_messages)
    warnings.append(nb::bytes(message.data(), message.size()));
  return nb::make_tuple(result.json, result.status, warnings, arrays, texts, files);
}

nb::str to_python(const std::string& text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

}  // namespace infogeo::python
