#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <vector>

#include "infogeo/session.hpp"

namespace infogeo::python {

namespace nb = nanobind;

using AnyArray = nb::ndarray<nb::ro>;

/// Options that point into Python's objects, which it keeps alive. It must end with the GIL held.
class HeldOptions {
 public:
  /// Each is (name, value, label).
  explicit HeldOptions(const nb::list& options);

  const Options& get() const { return options_; }

 private:
  Option::Value convert(nb::handle value);

  Options options_;
  std::vector<nb::object> objects_;
  std::vector<AnyArray> arrays_;
};

ArrayView view_of(const AnyArray& array);
/// A NumPy array, or for one on a GPU an object with __dlpack__. Neither is a copy.
nb::object to_python(const Array& array);
/// (json, status, warnings, arrays, texts, files)
nb::tuple to_python(const Result& result);
/// Bytes that are not UTF-8 come out as escapes.
nb::str to_python(const std::string& text);

}  // namespace infogeo::python
