#pragma once

#include <nanobind/nanobind.h>

namespace infogeo::python {

void bind_direct_calls(nanobind::module_& module);

}  // namespace infogeo::python
