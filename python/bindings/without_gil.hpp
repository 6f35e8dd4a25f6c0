#pragma once

#include <nanobind/nanobind.h>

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

/// `work` must touch no Python object.
template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

/// For a daemon thread that Python ends at its exit, by unwinding it: to go on would abort the process.
[[noreturn]] void sleep_until_exit();

}  // namespace topoplan::python
