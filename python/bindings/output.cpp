#include "output.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "input.hpp"

namespace topoplan::python {

std::string class_name(const std::type_info& type) {
  const std::unique_ptr<char, void (*)(void*)> spelled(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                       std::free);
  std::string name = spelled.get();
  // Namespaces are in small letters.
  name.erase(name.begin(), std::ranges::find_if(name, [](char letter) { return letter >= 'A' && letter <= 'Z'; }));
  std::erase(name, ':');
  return name;
}

void set_field(const nb::object& record, const char* key, nb::object value) {
  const nb::object name = checked(PyUnicode_InternFromString(attribute_name(key)));
  if (nb::isinstance<nb::list>(value) && nb::isinstance<nb::tuple>(nb::getattr(record, name, nb::none()))) {
    value = nb::tuple(value);
  }
  if (PyObject_GenericSetAttr(record.ptr(), name.ptr(), value.ptr()) != 0) {
    throw nb::python_error();
  }
}

nb::object simple_value(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"));
}

}  // namespace topoplan::python
