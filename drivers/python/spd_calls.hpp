#pragma once

#include <nanobind/nanobind.h>

namespace infogeo::python {

void bind_spd_calls(nanobind::module_& module);

}  // namespace infogeo::python
