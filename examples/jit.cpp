// A JIT in miniature. It makes a kernel for each of several factors, compiles them on threads that
// share a library and a deadline, and writes scale_N.hsaco for each.
//
//   c++ -std=c++17 -pthread jit.cpp $(python -m gcnback -cflags -libs) -o jit
//   ./jit gfx942
#include <gcnback.h>

#include <chrono>
#include <fstream>
#include <future>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Result = std::unique_ptr<gcnback_result, decltype(&gcnback_free)>;
using Library = std::unique_ptr<gcnback_library, decltype(&gcnback_free_library)>;

const char helpers[] = R"(
define ptr addrspace(1) @own_element(ptr addrspace(1) %array) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %element = getelementptr i32, ptr addrspace(1) %array, i32 %lane
  ret ptr addrspace(1) %element
})";

std::string kernel_for(int factor) {
  return R"(
declare ptr addrspace(1) @own_element(ptr addrspace(1))
define amdgpu_kernel void @scale(ptr addrspace(1) %array) {
  %element = call ptr addrspace(1) @own_element(ptr addrspace(1) %array)
  %old = load i32, ptr addrspace(1) %element
  %new = mul i32 %old, )" + std::to_string(factor) + R"(
  store i32 %new, ptr addrspace(1) %element
  ret void
})";
}

Result checked(gcnback_status status, gcnback_result *raw) {
  Result result(raw, gcnback_free);
  if (status != GCNBACK_OK)
    throw std::runtime_error(gcnback_message(raw));
  return result;
}

Library read_helpers() {
  gcnback_source source = {helpers, sizeof helpers - 1, "helpers"};
  gcnback_library *library;
  gcnback_result *failure;
  gcnback_status status = gcnback_read_library(&source, &library, &failure);
  checked(status, failure);
  return {library, gcnback_free_library};
}

Result compile(const std::string &ir, const char *processor, gcnback_library *library,
               Clock::time_point deadline) {
  gcnback_options options = gcnback_default_options();
  options.libraries = &library;
  options.library_count = 1;
  options.cancel_context = &deadline;
  options.should_cancel = [](void *context) -> int {
    return Clock::now() > *static_cast<Clock::time_point *>(context);
  };
  gcnback_result *result;
  gcnback_status status = gcnback_compile(ir.data(), ir.size(), processor, "", &options, &result);
  return checked(status, result);
}

void save(const Result &result, const std::string &path) {
  size_t size;
  auto *binary = static_cast<const char *>(gcnback_binary(result.get(), &size));
  std::ofstream file(path, std::ios::binary);
  if (!file.write(binary, std::streamsize(size)).flush())
    throw std::runtime_error("cannot write " + path);
}

} // namespace

int main(int argc, char **argv) try {
  const char *processor = argc > 1 ? argv[1] : "gfx1100";
  Library library = read_helpers();
  Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
  std::vector<std::future<Result>> pending;
  for (int factor = 0; factor < 8; factor++)
    pending.push_back(std::async(std::launch::async, compile, kernel_for(factor), processor,
                                 library.get(), deadline));
  for (size_t factor = 0; factor < pending.size(); factor++)
    save(pending[factor].get(), "scale_" + std::to_string(factor) + ".hsaco");
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
