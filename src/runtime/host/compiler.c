#include "runtime/host/compiler.h"

#include "base/table.h"
#include "runtime/system.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

static const char execution_prelude[] = {
#include "embedded/runtime/host/execution.h.inc"
};
static const char primitives_prelude[] = {
#include "embedded/runtime/host/primitives.h.inc"
};

// Below this many GPU threads, optimising takes longer than it saves.
enum { THREADS_WORTH_OPTIMISING = 1 << 16 };

typedef VECTOR(const char *) Command;

typedef struct {
  Command command;
  const char *text;
  CacheKey key;
} Request;

HostChecks host_checks(void) {
  const char *list = system_setting("STRIDEWISE_CPU_CHECKS");
  return (HostChecks){.reversed = list && strstr(list, "reverse"),
                      .checked = list && strstr(list, "sanitize")};
}

// ---- The text ----

// The call goes through a pointer of a type with the same calling convention, so that nothing here
// depends on how the text spells its types.
static void add_entry(Text *text, const Program *program, const Kernel *kernel,
                      const KernelFunction *function) {
  const int numbers = function->code->numbers.count;
  Command types = {0};
  EACH (index, kernel->buffers) {
    const Buffer *buffer = &program->buffers.items[*index];
    const char *scalar = dtype_is_real(buffer->dtype) ? "double" : "long long";
    PUSH(text->arena, types, buffer->kind == BUFFER_SCALAR ? scalar : "void *");
  }
  if (kernel->checks_indices) PUSH(text->arena, types, "void *");
  text_printf(text, "\nSW_ENTRY(%s) {\n", function->name);
  if (numbers) {
    text_printf(text, "  struct sw_entry_numbers { long long at[%d]; };\n", numbers);
    PUSH(text->arena, types, "struct sw_entry_numbers");
  }
  text_printf(text, "  void (*volatile sw_call)(%s", types.count ? "" : "void");
  for (int at = 0; at < types.count; at++)
    text_printf(text, "%s%s", at ? ", " : "", types.items[at]);
  text_printf(text, ") = (void *)%s;\n  SW_ENTER;\n  sw_call(", function->name);
  for (int at = 0; at < types.count; at++)
    text_printf(text, "%s*(%s *)parameters[%d]", at ? ", " : "", types.items[at], at);
  text_add(text, ");\n}\n");
}

// Declares each function of the C library that a pointwise row calls, as in "atan2$f($0, $1)".
// Including math.h would add a third to the time of a small compile.
static void declare_calls(Text *text, const char *cuda) {
  for (const char *end = cuda; (end = strstr(end, "$f(")); end++) {
    const char *name = end;
    while (name > cuda && isalnum((unsigned char)name[-1])) name--;
    int more = 0; // operands after the first
    for (int at = 3, depth = 1; depth; at++) {
      depth += (end[at] == '(') - (end[at] == ')');
      more += depth == 1 && end[at] == ',';
    }
    const int length = (int)(end - name);
    text_printf(text, "float %.*sf(float%.*s);\ndouble %.*s(double%.*s);\n", length, name, 7 * more,
                ", float, float", length, name, 8 * more, ", double, double");
  }
}

static const char *whole_text(Arena *arena, const Program *program, const Source *source,
                              int unit) {
  Text text = {.arena = arena};
  text_add(&text, execution_prelude);
  text_add(&text, primitives_prelude);
  for (int function = 0; function < FUNCTION_COUNT; function++)
    declare_calls(&text, function_rows[function].real_cuda);
  text_add(&text, "#line 1 \"kernels.cu\"\n");
  text_add(&text, source->units.items[unit].text);
  Table entered = {0}; // steps may share a function
  EACH (step, program->steps) {
    const KernelFunction *function = &source->functions[step - program->steps.items];
    if (step->kind != STEP_KERNEL || function->unit != unit) continue;
    if (table_find(&entered, function->name, strlen(function->name)) >= 0) continue;
    table_set(arena, &entered, function->name, strlen(function->name), 0);
    add_entry(&text, program, &step->kernel, function);
  }
  return text_string(&text);
}

// ---- The command ----

static const char *find_program(Arena *arena, const char *name) {
  if (strchr(name, '/')) return access(name, X_OK) ? NULL : name;
  const char *folders = system_setting("PATH");
  for (const char *at = folders ? folders : "/usr/bin:/bin"; *at; at += *at == ':') {
    const size_t length = strcspn(at, ":");
    const char *path = arena_printf(arena, "%.*s/%s", (int)length, at, name);
    if (length && !access(path, X_OK)) return path;
    at += length;
  }
  return NULL;
}

static sw_status find_compiler(Arena *arena, const char **path, Error *error) {
  static const char *const usual[] = {"cc", "gcc", "clang"};
  const char *chosen = system_setting("STRIDEWISE_CC");
  *path = chosen ? find_program(arena, chosen) : NULL;
  for (int at = 0; !chosen && !*path && at < COUNT_OF(usual); at++)
    *path = find_program(arena, usual[at]);
  if (*path) return SW_OK;
  if (chosen)
    return fail(error, SW_ENVIRONMENT, "STRIDEWISE_CC is %s, which is not a program", chosen);
  return fail(error, SW_ENVIRONMENT,
              "the cpu device needs a C compiler, and PATH has none of cc, gcc and clang. Install "
              "one, or set STRIDEWISE_CC");
}

// The sanitizers' runtimes cannot be loaded late, so kernels use those that the process has.
static void add_checks(Arena *arena, Command *command, bool is_clang) {
  PUSH(arena, *command, "-DSW_CHECKED");
  PUSH(arena, *command, "-fsanitize=alignment");
  PUSH(arena, *command, "-fno-sanitize-recover=all");
  if (!dlsym(RTLD_DEFAULT, "__ubsan_handle_type_mismatch_v1_abort"))
    PUSH(arena, *command, "-fsanitize-undefined-trap-on-error");
  if (!dlsym(RTLD_DEFAULT, "__asan_init")) return;
  PUSH(arena, *command, "-fsanitize=address");
  if (!is_clang) PUSH(arena, *command, "-fsanitize-sections=sw_shared");
}

static bool is_worth_optimising(const Program *program) {
  int64_t threads = 0;
  EACH (step, program->steps)
    if (step->kind == STEP_KERNEL) threads += step->kernel.blocks * step->kernel.threads;
  return threads >= THREADS_WORTH_OPTIMISING;
}

// ---- Building and loading ----

// It happens in a folder that only this user can enter, and that is removed whatever happens.
typedef struct {
  const Request *request;
  Arena *arena;
  const char *source, *object, *log;
  void *handle;
  Error *error;
} Build;

static sw_status save(const Build *build, const char *path, const char *bytes, size_t length) {
  if (system_write_file(AT_FDCWD, path, bytes, length)) return SW_OK;
  return fail(build->error, SW_ENVIRONMENT, "cannot write %s: %s", path, strerror(errno));
}

// Returns an errno. `*failed` says whether the program did.
static int run(const char *const *command, const char *log, bool *failed) {
  posix_spawn_file_actions_t actions;
  pid_t child;
  int cause = posix_spawn_file_actions_init(&actions);
  if (cause) return cause;
  cause = posix_spawn_file_actions_addopen(&actions, 1, log, O_WRONLY | O_CREAT, 0600);
  if (!cause) cause = posix_spawn_file_actions_adddup2(&actions, 1, 2);
  if (!cause)
    cause = posix_spawn(&child, command[0], &actions, NULL, (char *const *)command, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (cause) return cause;
  // A host program that ignores SIGCHLD leaves no status. The missing output then tells.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  *failed = status != 0;
  return 0;
}

static sw_status compile(const Build *build, Text *object) {
  const Request *request = build->request;
  TRY(save(build, build->source, request->text, strlen(request->text)));
  Command command = {0};
  const char *const rest[] = {build->source, "-o", build->object, "-lm", "-lgcc", NULL};
  EACH (word, request->command) PUSH(build->arena, command, *word);
  for (int at = 0; at < COUNT_OF(rest); at++) PUSH(build->arena, command, rest[at]);

  module_count_compile();
  bool failed = false;
  const int cause = run(command.items, build->log, &failed);
  if (cause)
    return fail(build->error, SW_ENVIRONMENT, "cannot run %s: %s", command.items[0],
                strerror(cause));
  if (!failed && system_read_file(AT_FDCWD, build->object, object)) return SW_OK;
  Text log = {.arena = build->arena};
  (void)system_read_file(AT_FDCWD, build->log, &log);
  return fail(build->error, SW_ENVIRONMENT, "%s could not compile the kernels:\n%s",
              command.items[0], text_string(&log));
}

static sw_status build_and_open(void *context) {
  Build *build = context;
  Text object = {.arena = build->arena};
  const bool cached = disk_cache_find(build->request->key, &object);
  TRY(cached ? save(build, build->object, object.bytes, object.length) : compile(build, &object));
  build->handle = dlopen(build->object, RTLD_NOW | RTLD_LOCAL);
  if (!build->handle)
    return fail(build->error, SW_ENVIRONMENT,
                "cannot load the compiled kernels: %s. TMPDIR must allow programs to run",
                dlerror());
  if (!cached) disk_cache_store(build->request->key, &object);
  return SW_OK;
}

static sw_status load(Arena *arena, const void *context, void **handle, Error *error) {
  const Request *request = context;
  const char *parent = system_setting("TMPDIR");
  if (!parent) parent = "/tmp";
  char *folder = arena_string(arena, arena_printf(arena, "%s/stridewise-XXXXXX", parent));
  // The loader knows an object by its path, so the key is part of it.
  char *paths[] = {
      arena_string(arena, arena_printf(arena, "%s/kernels.c", folder)),
      arena_string(arena, arena_printf(arena, "%s/%016" PRIx64 ".so", folder, request->key.low)),
      arena_string(arena, arena_printf(arena, "%s/log", folder))};
  if (!mkdtemp(folder))
    return fail(error, SW_ENVIRONMENT, "cannot make a folder in %s: %s", parent, strerror(errno));
  const size_t length = strlen(folder);
  for (int at = 0; at < COUNT_OF(paths); at++) memmove(paths[at], folder, length);

  Build build = {request, arena, paths[0], paths[1], paths[2], .error = error};
  const sw_status status = arena_guard(arena, build_and_open, &build, error);
  for (int at = 0; at < COUNT_OF(paths); at++) (void)unlink(paths[at]);
  (void)rmdir(folder);
  *handle = build.handle;
  return status;
}

static void unload(void *handle) { dlclose(handle); }

sw_status host_load(Arena *scratch, const Program *program, const Source *source, int unit,
                    HostChecks checks, Module **module, Error *error) {
  static const char *const flags[] = {"-std=gnu11",
                                      "-pipe",
                                      "-fPIC",
                                      "-shared",
                                      "-nostdlib",
                                      "-fno-strict-aliasing",
                                      "-ffp-contract=off",
                                      "-fno-math-errno",
                                      "-fsigned-char",
                                      "-Werror=implicit-function-declaration"};
  static const ModuleLoader loader = {load, unload};
  const char *compiler;
  TRY(find_compiler(scratch, &compiler, error));
  struct utsname host = {0};
  (void)uname(&host);
  Text recipe = {.arena = scratch};
  system_describe_file(&recipe, compiler);
  text_add(&recipe, host.machine);

  Request request = {.text = whole_text(scratch, program, source, unit)};
  PUSH(scratch, request.command, compiler);
  PUSH(scratch, request.command, is_worth_optimising(program) ? "-O1" : "-O0");
  for (int at = 0; at < COUNT_OF(flags); at++) PUSH(scratch, request.command, flags[at]);
  if (checks.checked) add_checks(scratch, &request.command, strstr(recipe.bytes, "clang"));
  EACH (word, request.command) text_printf(&recipe, " %s", *word);
  request.key = cache_key(text_string(&recipe), request.text);
  return module_acquire(request.key, &loader, &request, module, error);
}

sw_status host_find_kernel(Arena *scratch, const Module *module, const Kernel *kernel,
                           const char *name, HostChecks checks, HostGrid *grid, Error *error) {
  *grid = (HostGrid){.blocks = (unsigned)kernel->blocks,
                     .threads = (unsigned)kernel->threads,
                     .cluster = kernel->cluster > 1 ? (unsigned)kernel->cluster : 1,
                     .synchronizes = kernel->synchronizes,
                     .reversed = checks.reversed};
  void *handle = module_handle(module);
  void *entry = dlsym(handle, arena_printf(scratch, "sw_enter_%s", name));
  void *poison = checks.checked ? dlsym(handle, "sw_poison_shared") : NULL;
  if (!entry) return fail(error, SW_ENVIRONMENT, "the compiled code lacks %s", name);
  memcpy(&grid->entry, &entry, sizeof entry);
  memcpy(&grid->poison_shared, &poison, sizeof poison);
  return SW_OK;
}
