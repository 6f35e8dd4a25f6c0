#include "without_gil.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <chrono>
#include <ctime>

#include "base/interruption.hpp"

namespace topoplan::python {
namespace {

/// Taking the GIL from a busy thread costs 5 ms, so this is done only now and then.
void run_signal_handlers() {
  constexpr std::chrono::milliseconds interval{100};
  static std::chrono::nanoseconds last_run{};
  timespec clock{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
  const auto now = std::chrono::seconds(clock.tv_sec) + std::chrono::nanoseconds(clock.tv_nsec);
  if (now - last_run < interval) {
    return;
  }
  last_run = now;
  const nanobind::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) {
    throw nanobind::python_error();
  }
}

/// No other thread runs signal handlers.
bool on_main_thread() {
  const nanobind::object main = nanobind::module_::import_("threading").attr("main_thread")().attr("ident");
  return nanobind::cast<unsigned long>(main) == PyThread_get_thread_ident();
}

}  // namespace

WithoutGil::WithoutGil() : outer_check_(interruption_check) {
  interruption_check = on_main_thread() ? run_signal_handlers : nullptr;
  thread_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  interruption_check = outer_check_;
  try {
    PyEval_RestoreThread(thread_);
  } catch (const abi::__forced_unwind&) {
    sleep_until_exit();
  }
}

void sleep_until_exit() {
  for (;;) {
    pause();
  }
}

}  // namespace topoplan::python
