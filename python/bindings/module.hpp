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

void bind_assignment(nb::module_& module);
void bind_benchmark_log(nb::module_& module);
void bind_cluster(nb::module_& module);
void bind_configure(nb::module_& module);
void bind_damage(nb::module_& module);
void bind_doctor(nb::module_& module);
void bind_io(nb::module_& module);
void bind_launch(nb::module_& module);
void bind_mesh(nb::module_& module);
void bind_mscclpp(nb::module_& module);
void bind_parallel(nb::module_& module);
void bind_pick(nb::module_& module);
void bind_picture(nb::module_& module);
void bind_place(nb::module_& module);
void bind_plan(nb::module_& module);
void bind_predict(nb::module_& module);
void bind_presets(nb::module_& module);
void bind_query(nb::module_& module);
void bind_report(nb::module_& module);
void bind_routes(nb::module_& module);
void bind_schedule(nb::module_& module);
void bind_select(nb::module_& module);
void bind_topology(nb::module_& module);
void bind_transfers(nb::module_& module);
void bind_units(nb::module_& module);

}  // namespace topoplan::python
