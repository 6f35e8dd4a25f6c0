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
  PyThreadState* thread_;
};

/// `work` must touch no Python object.
template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

}  // namespace topoplan::python
