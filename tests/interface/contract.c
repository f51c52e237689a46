/* The promises of gcnback.h. `contract NAME FILE` checks one, or prints what test_contract.py
 * compares with Python's results. */
#define _DEFAULT_SOURCE
#include <gcnback.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CHECK(holds) \
  ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), exit(1)))
#define SOURCE(text, name) ((gcnback_source){text, sizeof text - 1, name})

static const char CALLER[] = "declare i32 @seven()\n"
                             "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n"
                             "  %v = call i32 @seven()\n"
                             "  store i32 %v, ptr addrspace(1) %p\n"
                             "  ret void\n}\n";
static const char CALLEE[] = "define i32 @seven() {\n  ret i32 7\n}\n";
static const char WRONG_CALLEE[] = "define i32 @seven() {\n  ret i32 %nope\n}\n";

static gcnback_source input; /* This is FILE. */
static gcnback_options options;

static gcnback_result *expect(gcnback_status status, gcnback_source source, const char *words) {
  gcnback_result *result;
  gcnback_status got = gcnback_compile_modules(&source, 1, "gfx1100", NULL, &options, &result);
  if (got != status || !strstr(gcnback_message(result), words))
    fprintf(stderr, "status %d, not %d: %s\n", got, status, gcnback_message(result)), exit(1);
  CHECK((gcnback_error_of(result) == NULL) == (status == GCNBACK_OK));
  CHECK((gcnback_binary(result, NULL) != NULL) == (status == GCNBACK_OK));
  return result;
}

static void expect_refusal(gcnback_status status, const char *words) {
  gcnback_free(expect(status, input, words));
  options = gcnback_default_options();
}

static void expect_same(const gcnback_result *wanted, gcnback_result *got) {
  size_t size, other_size;
  const void *binary = gcnback_binary(wanted, &size), *other = gcnback_binary(got, &other_size);
  CHECK(size && size == other_size && !memcmp(binary, other, size));
  gcnback_free(got);
}

static gcnback_library *library_of(gcnback_source source) {
  gcnback_library *library;
  CHECK(gcnback_read_library(&source, &library, NULL) == GCNBACK_OK);
  return library;
}

static void print_binary(gcnback_result *result) {
  size_t size;
  const unsigned char *binary = gcnback_binary(result, &size);
  for (size_t i = 0; i < size; i++)
    printf("%02x", binary[i]);
  printf("\n");
  gcnback_free(result);
}

static void each_option(void) {
  gcnback_options each[7];
  for (int i = 0; i < 7; i++)
    each[i] = options;
  each[0].opt_level = 0;
  each[1].fp_contract = 1;
  each[2].verify = 1;
  each[3].disable = "combine,fold-operands";
  each[4].pass_options = "literal_uses=0,vgpr_limit=8";
  each[5].relocatable = 1;
  each[6].code_object_version = 4;
  for (int i = 0; i < 7; i++) {
    options = each[i];
    print_binary(expect(GCNBACK_OK, input, ""));
  }
}

static void several_modules(void) {
  gcnback_source sources[] = {SOURCE(CALLER, "caller.ll"), SOURCE(CALLEE, "callee.ll")};
  gcnback_result *result;
  CHECK(gcnback_compile_modules(sources, 2, "gfx1100", "", NULL, &result) == GCNBACK_OK);
  print_binary(result);
  sources[1] = SOURCE(WRONG_CALLEE, "wrong.ll");
  CHECK(gcnback_compile_modules(sources, 2, "gfx1100", "", NULL, &result) == GCNBACK_INVALID);
  CHECK(gcnback_error_of(result)->input == 1 && strstr(gcnback_message(result), "wrong.ll:2:11: "));
  gcnback_free(result);
}

static void listing(void) {
  size_t size = 1;
  gcnback_result *result = expect(GCNBACK_OK, input, "");
  CHECK(!gcnback_listing(result, &size) && size == 0);
  gcnback_free(result);
  options.listing = 1;
  result = expect(GCNBACK_OK, input, "");
  const char *text = gcnback_listing(result, &size);
  CHECK(strlen(text) == size && !strcmp(gcnback_target(result), "gfx1100"));
  CHECK(gcnback_kernel_count(result) == 1 && !gcnback_kernel_at(result, 1));
  fputs(text, stdout);
  gcnback_free(result);
}

static void about(void) {
  gcnback_processor processor = {.struct_size = sizeof processor};
  printf("%s", gcnback_version());
  for (size_t i = 0; gcnback_processor_at(i, &processor); i++)
    printf(" %s", processor.name);
}

static void errors_have_a_place(void) {
  gcnback_library *libraries[] = {library_of(SOURCE("", NULL)),
                                  library_of(SOURCE(WRONG_CALLEE, "wrong\033.ll"))};
  options.libraries = libraries, options.library_count = 2;
  gcnback_result *result = expect(GCNBACK_INVALID, SOURCE(CALLER, "k.ll"), "wrong\xEF\xBF\xBD.ll:2");
  gcnback_free_library(libraries[0]), gcnback_free_library(libraries[1]);
  const gcnback_error *error = gcnback_error_of(result);
  CHECK(error->line == 2 && error->column == 11 && error->input == 2);
  CHECK(!strcmp(error->name, "wrong\033.ll") && strstr(error->message, "nope"));
  CHECK(!strcmp(error->excerpt, "  ret i32 %nope\n          ^"));
  gcnback_free(result);

  gcnback_source nonsense = SOURCE("\nnonsense", "lib.ll");
  CHECK(gcnback_read_library(&nonsense, libraries, &result) == GCNBACK_INVALID && !libraries[0]);
  CHECK(strstr(gcnback_message(result), "lib.ll:2:1: "));
  gcnback_free(result);
}

static void wrong_arguments_are_named(void) {
  gcnback_library *missing = NULL;
  gcnback_result *result;
  options.opt_level = 3, expect_refusal(GCNBACK_BAD_ARGUMENT, "0, 1 or 2");
  options.code_object_version = 3, expect_refusal(GCNBACK_BAD_ARGUMENT, "4, 5 or 6");
  options.disable = "schedule,legalize", expect_refusal(GCNBACK_BAD_ARGUMENT, "'legalize' is not");
  options.pass_options = "vgprs=1", expect_refusal(GCNBACK_BAD_ARGUMENT, "vgpr_limit");
  options.pass_options = "vgpr_limit", expect_refusal(GCNBACK_BAD_ARGUMENT, "NAME=N");
  options.pass_options = "vgpr_limit=", expect_refusal(GCNBACK_BAD_ARGUMENT, "from 0 to");
  options.pass_options = "vgpr_limit=18446744073709551624";
  expect_refusal(GCNBACK_BAD_ARGUMENT, "from 0 to");
  options.library_count = 1, expect_refusal(GCNBACK_BAD_ARGUMENT, "NULL");
  options.library_count = 1, options.libraries = &missing;
  expect_refusal(GCNBACK_BAD_ARGUMENT, "NULL");
  options.struct_size = 0, expect_refusal(GCNBACK_BAD_ARGUMENT, "struct_size");
  options.triple = "x86_64-linux-gnu", expect_refusal(GCNBACK_INVALID, "x86_64");
  gcnback_free(expect(GCNBACK_BAD_ARGUMENT, (gcnback_source){NULL, 1, NULL}, "NULL"));
  gcnback_free(expect(GCNBACK_OK, (gcnback_source){NULL, 0, NULL}, ""));
  gcnback_free(expect(GCNBACK_UNSUPPORTED, (gcnback_source){"", SIZE_MAX, NULL}, "longer"));
  CHECK(gcnback_compile("", 0, "gfx1100", "", NULL, NULL) == GCNBACK_BAD_ARGUMENT);
  CHECK(gcnback_compile("", 0, NULL, NULL, NULL, &result) == GCNBACK_BAD_ARGUMENT);
  gcnback_free(result);
  CHECK(gcnback_compile_modules(NULL, 0, "gfx1100", "", NULL, &result) == GCNBACK_BAD_ARGUMENT);
  gcnback_free(result);
  CHECK(gcnback_read_library(NULL, &missing, NULL) == GCNBACK_BAD_ARGUMENT);
}

static void structs_can_grow(void) {
  gcnback_result *wanted = expect(GCNBACK_OK, input, ""), *result;
  options.struct_size = offsetof(gcnback_options, disable);
  options.disable = "this lies beyond the struct of an older program";
  expect_same(wanted, expect(GCNBACK_OK, input, ""));

  struct {
    gcnback_options known;
    size_t later;
  } newer = {gcnback_default_options(), 0};
  newer.known.struct_size = sizeof newer;
  CHECK(!gcnback_compile(input.data, input.size, "gfx1100", "", &newer.known, &result));
  expect_same(wanted, result);
  newer.later = 1;
  CHECK(gcnback_compile("", 0, "gfx1100", "", &newer.known, &result) == GCNBACK_UNSUPPORTED);
  gcnback_free(result);

  gcnback_processor older = {.struct_size = offsetof(gcnback_processor, lds_limit), .lds_limit = 1};
  CHECK(gcnback_processor_at(0, &older) && older.name && older.lds_limit == 1);
  const gcnback_kernel *kernel = gcnback_kernel_at(wanted, 0);
  CHECK(kernel->struct_size == sizeof *kernel);
  CHECK(kernel->arguments[0]->struct_size == sizeof(gcnback_argument));
  gcnback_free(wanted);
}

/* Each beginning of the input is compiled just before a page that cannot be read. */
static void input_needs_no_terminator(void) {
  enum { HALF = 1 << 16 };
  char *pages = mmap(NULL, 2 * HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && !mprotect(pages + HALF, HALF, PROT_NONE));
  gcnback_status status = GCNBACK_INVALID;
  for (size_t size = 0; size <= input.size; size++) {
    gcnback_result *result;
    const void *copy = memcpy(pages + HALF - size, input.data, size);
    status = gcnback_compile(copy, size, "gfx1100", "", NULL, &result);
    CHECK(status <= GCNBACK_UNSUPPORTED);
    gcnback_free(result);
  }
  CHECK(status == GCNBACK_OK);
}

static void any_workspace_serves(void) {
  static const size_t sizes[] = {0, 1, 17, 5001, 600001, GCNBACK_WORKSPACE_SIZE + 3};
  gcnback_result *wanted = expect(GCNBACK_OK, input, "");
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    char *block = memset(malloc(sizes[i] + 1), 0xA5, sizes[i] + 1);
    options.workspace = block + 1, options.workspace_size = sizes[i];
    gcnback_result *result = expect(GCNBACK_OK, input, "");
    free(block);
    expect_same(wanted, result);
  }
  gcnback_free(wanted);
}

static int count_down(void *left) { return --*(int *)left == 0; }

static void cancelling(void) {
  for (int polls = 1; polls <= 2; polls++) {
    int left = polls;
    options.should_cancel = count_down, options.cancel_context = &left;
    expect_refusal(GCNBACK_CANCELLED, "cancelled");
    CHECK(left == 0);
  }
  gcnback_free(expect(GCNBACK_OK, SOURCE(CALLEE, NULL), ""));
}

static void *compile_often(void *wanted) {
  for (int i = 0; i < 50; i++) {
    expect_same(wanted, expect(GCNBACK_OK, SOURCE(CALLER, NULL), ""));
    gcnback_free(expect(GCNBACK_INVALID, SOURCE(WRONG_CALLEE, NULL), "2:11: "));
  }
  return NULL;
}

static void threads_agree(void) {
  pthread_t threads[8];
  gcnback_library *library = library_of(SOURCE(CALLEE, NULL));
  options.libraries = &library, options.library_count = 1;
  gcnback_result *wanted = expect(GCNBACK_OK, SOURCE(CALLER, NULL), "");
  for (int i = 0; i < 8; i++)
    CHECK(!pthread_create(&threads[i], NULL, compile_often, wanted));
  for (int i = 0; i < 8; i++)
    CHECK(!pthread_join(threads[i], NULL));
  gcnback_free(wanted), gcnback_free_library(library);
}

static void read_input(const char *path) {
  static char data[1 << 24];
  FILE *file = fopen(path, "rb");
  CHECK(file);
  input = (gcnback_source){data, fread(data, 1, sizeof data, file), NULL};
  fclose(file);
}

#define CASE(name) {#name, name}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {
      CASE(each_option),      CASE(several_modules),           CASE(listing),
      CASE(about),            CASE(errors_have_a_place),       CASE(wrong_arguments_are_named),
      CASE(structs_can_grow), CASE(input_needs_no_terminator), CASE(any_workspace_serves),
      CASE(cancelling),       CASE(threads_agree),
  };
  CHECK(argc == 3);
  read_input(argv[2]);
  options = gcnback_default_options();
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!strcmp(argv[1], cases[i].name))
      return cases[i].run(), 0;
  return 2;
}
