// Lets the caller of a long computation stop it, as Python does on Ctrl-C. Results never depend on it.
#pragma once

namespace topoplan::inline base {

/// Set for the calling thread. To give up, it may throw anything but Error, which searches catch.
inline thread_local void (*interruption_check)() = nullptr;

/// Belongs in every loop that can run for long. It costs a few nanoseconds.
inline void allow_interruption() {
  if (interruption_check != nullptr) {
    interruption_check();
  }
}

}  // namespace topoplan::inline base
