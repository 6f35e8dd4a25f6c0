// topoplan._core. Its functions take only keyword arguments and all have one C++ type, which keeps them quick to
// compile; the signatures, defaults and documentation that users see are in python/topoplan.
#pragma once

#include "snapshot.hpp"
#include "without_gil.hpp"

namespace topoplan::python {

struct Binding {
  const char* name;
  Output (*function)(const Input& arguments);
};

void define(nb::module_& module, std::initializer_list<Binding> bindings);

void bind_io(nb::module_& module);
void bind_plan(nb::module_& module);

}  // namespace topoplan::python
