#include "output.hpp"

namespace topoplan::python {

Output::Output(std::string_view text)
    : value_(nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape"))) {
  if (!value_.is_valid()) {
    throw nb::python_error();
  }
}

Output::Output(const std::filesystem::path& path)
    : value_(nb::module_::import_("pathlib").attr("Path")(Output(path.native()).object())) {}

Output record(const char* type, std::initializer_list<Field> fields) {
  const nb::dict arguments;
  for (const Field& field : fields) {
    arguments[field.name] = field.value.object();
  }
  return nb::module_::import_("topoplan").attr(type)(**arguments);
}

}  // namespace topoplan::python
