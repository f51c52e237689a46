/* Lets malloc fail for good after 0 calls, after 1, and so on, until the work gets through. Each try
 * must end in GCNBACK_OUT_OF_MEMORY or its usual status, and free all that it took. It needs glibc. */
#include <gcnback.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size), __libc_free(void *block);
void *__libc_calloc(size_t count, size_t size);

static long calls_left = -1, blocks;

static int is_exhausted(void) { return calls_left == 0 || (calls_left -= calls_left > 0, 0); }
static void *counted(void *block) { return blocks += block != NULL, block; }
void *malloc(size_t size) { return is_exhausted() ? NULL : counted(__libc_malloc(size)); }
void *calloc(size_t n, size_t size) { return is_exhausted() ? NULL : counted(__libc_calloc(n, size)); }
void free(void *block) { blocks -= block != NULL, __libc_free(block); }

static char text[1 << 24];

static gcnback_status attempt(gcnback_source source) {
  gcnback_source callee = {"define void @f() { ret void }", 29, "callee"};
  gcnback_library *library;
  gcnback_result *result;
  gcnback_options options = gcnback_default_options();
  options.listing = 1, options.libraries = &library, options.library_count = 1;
  gcnback_status status = gcnback_read_library(&callee, &library, &result);
  if (status == GCNBACK_OK)
    status = gcnback_compile_modules(&source, 1, "gfx1100", "", &options, &result);
  if (status == GCNBACK_OUT_OF_MEMORY &&
      (result || strcmp(gcnback_message(result), "out of memory") || gcnback_binary(result, NULL) ||
       gcnback_kernel_count(result) || gcnback_error_of(result)->line))
    abort();
  gcnback_free(result);
  gcnback_free_library(library);
  return status;
}

/* It prints how many tries failed, and the status of the last. */
int main(void) {
  gcnback_source source = {text, fread(text, 1, sizeof text, stdin), "input"};
  gcnback_status status = GCNBACK_OUT_OF_MEMORY;
  long tries = 0, before = blocks;
  while (status == GCNBACK_OUT_OF_MEMORY && blocks == before) {
    calls_left = tries++;
    status = attempt(source);
  }
  calls_left = -1;
  long leaked = blocks - before;
  printf("%ld %d\n", tries - 1, status);
  return leaked != 0;
}
