// NumPy arrays, copied whole. python/topoplan/_arrays.py has checked and laid out those that come in.
#pragma once

#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "input.hpp"
#include "output.hpp"

namespace topoplan::python {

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
requires std::is_trivially_copyable_v<Item> Output array_of(const std::vector<Item>& items, const char* dtype) {
  const nb::bytearray memory(items.data(), items.size() * sizeof(Item));
  return nb::module_::import_("numpy").attr("frombuffer")(memory, nb::module_::import_("topoplan._arrays").attr(dtype));
}

}  // namespace topoplan::python
