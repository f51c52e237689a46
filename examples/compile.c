/* Compiles a file of LLVM IR with the C library, and says what each kernel needs.
 *
 *   cc compile.c $(python -m gcnback -cflags -libs) -o compile
 *   ./compile saxpy.ll gfx1100 saxpy.hsaco
 */
#include <gcnback.h>
#include <stdio.h>
#include <stdlib.h>

static void give_up(const char *path) {
  perror(path);
  exit(1);
}

static gcnback_source read_source(const char *path) {
  FILE *file = fopen(path, "rb");
  long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  char *data = size < 0 ? NULL : malloc((size_t)size + 1);
  if (!data || fseek(file, 0, SEEK_SET) || fread(data, 1, (size_t)size, file) != (size_t)size)
    give_up(path);
  fclose(file);
  return (gcnback_source){data, (size_t)size, path};
}

static void write_binary(const gcnback_result *result, const char *path) {
  size_t size;
  const void *binary = gcnback_binary(result, &size);
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(binary, 1, size, file) != size || fclose(file))
    give_up(path);
}

static void describe(const gcnback_kernel *kernel) {
  printf("%s: %u VGPRs, %u SGPRs, %u waves per SIMD\n", kernel->name, kernel->vgprs, kernel->sgprs,
         kernel->occupancy);
  for (size_t i = 0; i < kernel->argument_count; i++) {
    const gcnback_argument *argument = kernel->arguments[i];
    printf("  %s: %u bytes at %u\n", argument->name ? argument->name : "unnamed", argument->size,
           argument->offset);
  }
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: %s INPUT PROCESSOR OUTPUT\n", argv[0]);
    return 2;
  }
  gcnback_source source = read_source(argv[1]);
  gcnback_result *result;
  gcnback_status status = gcnback_compile_modules(&source, 1, argv[2], "", NULL, &result);
  free((void *)source.data);

  if (status == GCNBACK_OK) {
    write_binary(result, argv[3]);
    for (size_t i = 0; i < gcnback_kernel_count(result); i++)
      describe(gcnback_kernel_at(result, i));
  } else {
    fprintf(stderr, "%s\n", gcnback_message(result));
    if (status == GCNBACK_UNSUPPORTED)
      fprintf(stderr, "A driver would give this module to LLVM.\n");
  }
  gcnback_free(result);
  return status != GCNBACK_OK;
}
