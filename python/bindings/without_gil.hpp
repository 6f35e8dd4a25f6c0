#pragma once

#include <nanobind/nanobind.h>

#include <functional>

namespace topoplan::python {

/// While one lives, other Python threads run, and a search of this thread ends with whatever a signal handler raises.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  void (*outer_check_)();  // A signal handler may call this package too.
  PyThreadState* thread_ = nullptr;
};

/// Calls `work`, which must touch no Python object. Its arguments are worked out before, with the GIL.
template <class Work, class... Arguments>
auto without_gil(const Work& work, const Arguments&... arguments) {
  const WithoutGil released;
  return std::invoke(work, arguments...);
}

/// For a daemon thread that Python ends at its exit, by unwinding it: to go on would abort the process.
[[noreturn]] void sleep_until_exit();

}  // namespace topoplan::python
