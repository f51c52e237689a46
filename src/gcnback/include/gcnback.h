/* gcnback, a compiler back end for AMD GPUs: LLVM IR in, a loadable code object out.
 *
 * The library has no state of its own, so any thread may call any function at any time. Results and
 * libraries never change once they are made, and threads may share them until they are freed. No
 * function keeps a pointer that it is given, prints, exits or throws. Text is UTF-8.
 *
 * Later releases only add to this file: functions, enumerators, and fields at the end of the structs
 * that begin with `struct_size`. So a program that was built with it runs with them all.
 */
#ifndef GCNBACK_H
#define GCNBACK_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(_WIN32) && defined(GCNBACK_BUILDING)
#define GCNBACK_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define GCNBACK_API __attribute__((visibility("default")))
#else
#define GCNBACK_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gcnback_status {
  GCNBACK_OK = 0,
  GCNBACK_INVALID = 1,        /* The input is wrong. */
  GCNBACK_UNSUPPORTED = 2,    /* The input is valid but out of reach: fall back on LLVM. */
  GCNBACK_INTERNAL_ERROR = 3, /* It is a bug in gcnback. The process is unharmed. */
  GCNBACK_OUT_OF_MEMORY = 4,  /* The result is NULL, which every function here accepts. */
  GCNBACK_CANCELLED = 5,
  GCNBACK_BAD_ARGUMENT = 6    /* The call is wrong, as with an unknown pass or a missing pointer. */
} gcnback_status;

/* A code object with what is known of it, or the reason why there is none. */
typedef struct gcnback_result gcnback_result;
/* A module from which compiles take the definitions that they use, such as ocml. */
typedef struct gcnback_library gcnback_library;

/* One module of LLVM IR, as text or bitcode. */
typedef struct gcnback_source {
  const void *data; /* It needs no terminator and no alignment. */
  size_t size;
  const char *name; /* Messages call it so. It may be NULL. */
} gcnback_source;

/* Options */

/* A workspace of this size holds a typical kernel's whole compile. */
#define GCNBACK_WORKSPACE_SIZE (3 << 19)

/* Start from gcnback_default_options(). */
typedef struct gcnback_options {
  size_t struct_size;
  int opt_level;           /* It is 0, 1 or 2. */
  int fp_contract;         /* Any multiply and add may fuse, whatever their flags. */
  int listing;             /* The result has assembly text too. */
  int verify;              /* The IR is checked after each pass. */
  int relocatable;         /* The object is for ld.lld, and may have undefined symbols. */
  int code_object_version; /* It is 4, 5 or 6, for a module that states none; 0 is the default. */
  const char *triple;      /* It stands for the module's, unless it is NULL. */
  const char *disable;     /* These optional passes are off, as in "schedule,combine.2". */
  const char *pass_options; /* These are set, as in "vgpr_limit=64,unroll_budget=0". */
  gcnback_library *const *libraries; /* The first that defines a name supplies it. */
  size_t library_count;
  /* The compiling thread asks this now and then, and stops if the answer is not 0. A compile of a
   * few milliseconds may end without asking. It must neither throw nor call longjmp. */
  int (*should_cancel)(void *context);
  void *cancel_context;
  /* The compile starts in this memory, and allocates when it runs out. Reusing one for each thread
   * saves page faults. It serves one call at a time, and holds nothing afterwards. */
  void *workspace;
  size_t workspace_size;
} gcnback_options;

/* The level is 2, and all else is zero. That will be the default of each later field too. */
static inline gcnback_options gcnback_default_options(void) {
  gcnback_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  options.opt_level = 2;
  return options;
}

/* Compiling */

/* Compiles a module for a processor, such as "gfx1100" or "gfx942:xnack-". If that is NULL or empty,
 * the module must name one. `features` is spelled as for llc -mattr; it and `options` may be NULL.
 * Whatever the status, *result is set, and must be given to gcnback_free. */
GCNBACK_API gcnback_status gcnback_compile(const void *ir, size_t size, const char *processor,
                                           const char *features, const gcnback_options *options,
                                           gcnback_result **result);

/* Compiles one or more modules into one code object, and is otherwise as gcnback_compile. */
GCNBACK_API gcnback_status gcnback_compile_modules(const gcnback_source *sources, size_t count,
                                                   const char *processor, const char *features,
                                                   const gcnback_options *options,
                                                   gcnback_result **result);

/* Sets *library, to NULL if that fails. Unless `failure` is NULL, *failure is set too: to a result
 * that gives the reason and must be freed, or to NULL. */
GCNBACK_API gcnback_status gcnback_read_library(const gcnback_source *source,
                                                gcnback_library **library,
                                                gcnback_result **failure);
GCNBACK_API void gcnback_free_library(gcnback_library *library);

/* Results. All that they point to lasts until gcnback_free. A program that may meet an older library
 * than its header compares `struct_size` before it reads a newer field. */

typedef struct gcnback_argument {
  size_t struct_size;
  const char *name; /* It is NULL if it has none. */
  uint32_t offset;  /* This is in the kernel's argument segment. Both count bytes. */
  uint32_t size;
  int32_t address_space; /* It is LLVM's number for a pointer, and -1 for a value. */
} gcnback_argument;

/* What a driver programs for a shader. */
typedef struct gcnback_shader {
  size_t struct_size;
  const char *stage;    /* It is "ls", "hs", "es", "gs", "vs", "ps" or "cs". */
  int is_part;          /* It returns values in registers, and runs on into the code after it. */
  uint32_t input_sgprs; /* The hardware must fill so many, from the first on. */
  uint32_t input_vgprs;
  uint32_t ps_input_ena; /* These are SPI_PS_INPUT_ENA and SPI_PS_INPUT_ADDR. */
  uint32_t ps_input_addr;
  uint32_t rsrc1; /* These are the bits of PGM_RSRC1 and PGM_RSRC2 that LLVM reports. */
  uint32_t rsrc2;
  uint32_t float_mode;
  uint32_t scratch_per_wave; /* It counts bytes, and is rounded up to the unit of TMPRING_SIZE. */
} gcnback_shader;

/* What a kernel or a shader needs in order to launch. */
typedef struct gcnback_kernel {
  size_t struct_size;
  const char *name;
  uint32_t wave_size;
  uint32_t vgprs;
  uint32_t agprs;
  uint32_t sgprs;         /* This includes vcc and the others that are allocated along. */
  uint32_t lds;           /* These are the static bytes of a workgroup. */
  uint32_t scratch;       /* These are the bytes of a work-item. */
  int uses_dynamic_stack; /* The launcher must add to `scratch`. */
  uint32_t vgpr_spills;
  uint32_t sgpr_spills;
  uint32_t occupancy;          /* So many waves share a SIMD. */
  const char *occupancy_limit; /* It is "waves", "vgprs", "sgprs" or "lds". */
  size_t argument_count;
  const gcnback_argument *const *arguments;
  const gcnback_shader *shader; /* It is NULL for a kernel. */
} gcnback_kernel;

typedef struct gcnback_error {
  size_t struct_size;
  const char *message; /* It has no place. For bitcode, it begins with the function. */
  const char *excerpt; /* This is the line of text, and a caret on a second line; or it is empty. */
  const char *name;    /* It is the source's, and may be NULL. */
  size_t input;        /* This counts from 0 through the sources, and on through the libraries. */
  uint32_t line;       /* These count from 1, and are 0 if there is no one place. */
  uint32_t column;     /* It counts characters. */
} gcnback_error;

/* Gives the ELF file, or NULL after a failure. `size` may be NULL. */
GCNBACK_API const void *gcnback_binary(const gcnback_result *result, size_t *size);
/* Gives the assembly text with a terminator, or NULL if the options did not ask for it. */
GCNBACK_API const char *gcnback_listing(const gcnback_result *result, size_t *size);
/* Gives the name of the processor that the code is for, or NULL after a failure. */
GCNBACK_API const char *gcnback_target(const gcnback_result *result);
/* Kernels are in the order of the source. Past the last, it gives NULL. */
GCNBACK_API size_t gcnback_kernel_count(const gcnback_result *result);
GCNBACK_API const gcnback_kernel *gcnback_kernel_at(const gcnback_result *result, size_t index);
/* Gives a failure as it can be shown on a terminal, with its place and excerpt. It is empty after a
 * success, and never NULL. */
GCNBACK_API const char *gcnback_message(const gcnback_result *result);
/* Gives its parts, or NULL after a success. */
GCNBACK_API const gcnback_error *gcnback_error_of(const gcnback_result *result);
GCNBACK_API void gcnback_free(gcnback_result *result);

/* The library itself */

typedef struct gcnback_processor {
  size_t struct_size;
  const char *name; /* Both last as long as the library is loaded. */
  const char *architecture;
  uint32_t lds_limit; /* A workgroup may have so many bytes. */
  int has_wave32;     /* If so, that is its default, and +wavefrontsize64 can be set. */
  int has_cumode;     /* These three features can be set. */
  int has_sramecc;
  int has_xnack;
} gcnback_processor;

/* Set processor->struct_size first. This fills in the rest and gives 1, or 0 past the last. */
GCNBACK_API int gcnback_processor_at(size_t index, gcnback_processor *processor);

/* Gives a release such as "0.5.0". The same input, options and release give the same bytes. */
GCNBACK_API const char *gcnback_version(void);

#ifdef __cplusplus
}
#endif

#endif
