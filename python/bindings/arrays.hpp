// NumPy arrays, copied whole, and the results that hold some. python/topoplan/_arrays.py has checked and laid out those
// that come in.
#pragma once

#include <cstring>

#include "input.hpp"
#include "plan/schedule/simulate.hpp"
#include "topoplan/assignment.hpp"

namespace topoplan::python {

using planner::scheduling::Transmission;

static_assert(sizeof(Traffic) == 16 && sizeof(Step) == 24 && sizeof(Transmission) == 32 && sizeof(std::size_t) == 8,
              "as TRAFFIC, STEP, TRANSMISSION and INDEX in _arrays.py");

template <class Item>
requires std::is_trivially_copyable_v<Item> std::vector<Item> items_in(const Input& array) {
  const nb::bytes memory(array.object().attr("tobytes")());
  std::vector<Item> items(memory.size() / sizeof(Item));
  if (!items.empty()) {
    std::memcpy(static_cast<void*>(items.data()), memory.data(), items.size() * sizeof(Item));
  }
  return items;
}

/// `dtype` is the name in _arrays.py of the type that has Item's layout.
template <class Item>
requires std::is_trivially_copyable_v<Item> nb::object array_of(const std::vector<Item>& items, const char* dtype) {
  const nb::bytearray memory(items.data(), items.size() * sizeof(Item));
  return nb::module_::import_("numpy").attr("frombuffer")(memory, nb::module_::import_("topoplan._arrays").attr(dtype));
}

auto as_array(auto member, const char* dtype) {
  return [=](const auto& record) { return array_of(record.*member, dtype); };
}

struct Simulation {
  Duration time{};
  std::vector<Transmission> transmissions{};
};

void list_fields(Of<Assignment>, const auto& field) {
  field("col_ind", as_array(&Assignment::col_ind, "INDEX"));
  field("fun", &Assignment::fun);
}

void list_fields(Of<Schedule>, const auto& field) {
  field("collective", &Schedule::collective);
  field("size", &Schedule::size);
  field("ranks", ids(&Schedule::ranks));
  field("routes", ids(&Schedule::routes));
  field("steps", as_array(&Schedule::steps, "STEP"));
  field("root", &Schedule::root);
  field("blocks", as_array(&Schedule::blocks, "TRAFFIC"));
}

void list_fields(Of<Simulation>, const auto& field) {
  field("seconds", &Simulation::time);
  field("transmissions", as_array(&Simulation::transmissions, "TRANSMISSION"));
}

}  // namespace topoplan::python
