// A failure leaves the core as a C++ exception. Nothing in the core has a destructor, so unwinding
// has nothing to do, and the path that succeeds has nothing to check.
#pragma once

#include <cstdint>
#include <new>
#include <stdexcept>
#include <string>

#include "gcnback/_core/support/hints.hpp"

namespace gcn {

enum Status { SUCCEEDED, INVALID, UNSUPPORTED, BROKEN, OUT_OF_MEMORY, INTERRUPTED };

struct Refusal : std::invalid_argument {
  Refusal(Status status, uint32_t position, const char *message)
      : std::invalid_argument(message), status(status), position(position) {}
  Status status;
  uint32_t position;
};
struct Interruption {};

[[noreturn]] GCN_COLD inline void invalid(uint32_t position, const char *message) {
  throw Refusal(INVALID, position, message);
}
[[noreturn]] GCN_COLD inline void unsupported(uint32_t position, const char *message) {
  throw Refusal(UNSUPPORTED, position, message);
}
[[noreturn]] GCN_COLD inline void broken(const char *message) { throw std::logic_error(message); }
[[noreturn]] GCN_COLD inline void interrupt() { throw Interruption(); }

struct Failure {
  Status status = SUCCEEDED;
  uint32_t position = 0;
  std::string text;
  const char *message() const { return text.c_str(); }
};

template <class T> Failure guarded(void (*run)(T *), T *context) noexcept {
  try {
    try {
      run(context);
      return {};
    } catch (const Refusal &refusal) {
      return {refusal.status, refusal.position, refusal.what()};
    } catch (const std::logic_error &error) {
      return {BROKEN, 0, error.what()};
    }
  } catch (const std::bad_alloc &) { // also from copying a message
    return {OUT_OF_MEMORY};
  } catch (Interruption) {
    return {INTERRUPTED};
  }
}

} // namespace gcn
