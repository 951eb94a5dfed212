#pragma once

#include <filesystem>

#include "engine/io/array/array_reader.hpp"

namespace infogeo {

/// Of a table, the form without the columns that the `others`, such as labels, name in the same file.
inline ArrayForm form_without(const std::string& specification, const std::vector<std::string>& others,
                              ArrayForm form = {.item_rank = ArrayForm::rest}) {
  for (const std::string& other : others) {
    if (std::error_code unknown;
        !other.empty() && !specification.empty() && array_member(specification).empty() &&
        !array_member(other).empty() &&
        std::filesystem::equivalent(array_path(other), array_path(specification), unknown))
      form.left_out.push_back(array_member(other));
  }
  return form;
}

}  // namespace infogeo
