#pragma once

#include "engine/io/array/array_reader.hpp"

namespace infogeo {

/// Of a table, the form without the columns that the `others`, such as labels, name in the same file.
inline ArrayForm form_without(const Source& source, const InputList& others,
                              ArrayForm form = {.item_rank = ArrayForm::rest}) {
  for (const Source& other : others) {
    if (array_member(source).empty() && !array_member(other).empty() && are_in_one_file(other, source))
      form.left_out.push_back(array_member(other));
  }
  return form;
}

}  // namespace infogeo
