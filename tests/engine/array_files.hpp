#pragma once

// Files as NumPy and MATLAB write them, made byte by byte.

#include <string>
#include <vector>

#include "engine/io/array/array_reader.hpp"
#include "tests/support/scratch.hpp"

namespace infogeo::test {

inline const ArrayForm scalars{0};
inline const ArrayForm vectors{1};
inline const ArrayForm matrices{2, false, true};
inline const ArrayForm matrices_last{2, true, true};

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// 0, 1, 2 and so on.
std::vector<double> counting(Index count);

std::string npy(const std::string& type, const Shape& shape, const std::string& values, bool fortran = false);
std::string zip(const std::vector<std::pair<std::string, std::string>>& files, bool deflated);

/// A version 5 variable. `kind` is MATLAB's class with its flags, and `content` its elements.
std::string mat_variable(const std::string& name, int kind, const Shape& shape, const std::string& content);
std::string mat_element(int type, const std::string& bytes);
std::string mat_file(const std::vector<std::string>& variables, bool compressed);

/// All values, read `block` items at a time.
std::vector<double> values_of(const ArrayReader& reader, Index block = 3);
std::vector<double> values_of(const std::string& specification, const ArrayForm& form);
/// The message with which reading fails.
std::string refusal(const std::string& specification, const ArrayForm& form = matrices);
/// The label of each item.
std::vector<std::string> labels_of(const std::string& specification, Index items);

}  // namespace infogeo::test
