#include "without_gil.hpp"

namespace topoplan::python {

WithoutGil::WithoutGil() : thread_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() { PyEval_RestoreThread(thread_); }

}  // namespace topoplan::python
