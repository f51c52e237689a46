// A Python interpreter that holds the sanitizers' runtime and libFuzzer, so that nothing has to be
// preloaded. engine.py reaches the fuzz_ symbols through ctypes.
#include <Python.h>

#include <cstdint>
#include <cstdlib>

extern "C" {

int (*fuzz_test)(const uint8_t *data, size_t size);
size_t (*fuzz_mutate)(uint8_t *data, size_t size, size_t capacity, unsigned seed);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { return fuzz_test(data, size); }

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  return fuzz_mutate(data, size, capacity, seed);
}

// Python never frees its modules, and running out of memory has to be a MemoryError.
const char *__asan_default_options() { return "detect_leaks=0:allocator_may_return_null=1"; }
const char *__ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }

// The linker's --wrap=main puts this in front of libFuzzer's own.
int __real_main(int argc, char **argv);
int fuzz_main(int argc, char **argv) { return __real_main(argc, argv); }

int __wrap_main(int argc, char **argv) {
  setenv("PYTHONMALLOC", "malloc", 1); // or a read past the end of a small `bytes` stays hidden
  return Py_BytesMain(argc, argv);
}
}
