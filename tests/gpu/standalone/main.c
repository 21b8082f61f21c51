// Runs an export in a process that has neither Stridewise nor NVRTC.
//
// The files 0, 1, 2... hold the storages of its arguments, and get what one launch leaves in them.
// The file `microseconds` gets the time of a launch.
#include "sample.h"
#include "timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (condition) break;                                                                          \
    fprintf(stderr, "failed: %s. %s\n", #condition, sample_error());                               \
    exit(1);                                                                                       \
  } while (0)

enum { MOST_ARGUMENTS = 10 };

int adapter(void *const *pointers, const size_t *bytes, const double *scalars, void *stream);

static void *pointers[MOST_ARGUMENTS], *on_host[MOST_ARGUMENTS];
static size_t bytes[MOST_ARGUMENTS];

static int launch(void *stream) { return adapter(pointers, bytes, NULL, stream); }

static FILE *open_argument(int index, const char *mode) {
  const char name[] = {(char)('0' + index), 0};
  return fopen(name, mode);
}

static int read_arguments(void) {
  int count = 0;
  for (FILE *file; count < MOST_ARGUMENTS && (file = open_argument(count, "rb")); count++) {
    REQUIRE(fseek(file, 0, SEEK_END) == 0);
    const size_t size = bytes[count] = (size_t)ftell(file);
    rewind(file);
    REQUIRE((on_host[count] = malloc(size + 1)) && fread(on_host[count], 1, size, file) == size);
    REQUIRE(cudaMalloc(&pointers[count], size + 256) == cudaSuccess);
    REQUIRE(cudaMemcpy(pointers[count], on_host[count], size, cudaMemcpyDefault) == cudaSuccess);
    fclose(file);
  }
  return count;
}

static void write_arguments(int count) {
  for (int at = 0; at < count; at++) {
    FILE *file = open_argument(at, "wb");
    REQUIRE(cudaMemcpy(on_host[at], pointers[at], bytes[at], cudaMemcpyDefault) == cudaSuccess);
    REQUIRE(file && fwrite(on_host[at], 1, bytes[at], file) == bytes[at] && fclose(file) == 0);
  }
}

static void expect_refusals(void) {
  void *const right = pointers[0];
  bytes[0]--;
  REQUIRE(launch(NULL) == SAMPLE_OUT_OF_BOUNDS);
  bytes[0]++;
  pointers[0] = (char *)right + 1;
  REQUIRE(launch(NULL) == SAMPLE_INVALID_POINTER);
  pointers[0] = on_host[0];
  REQUIRE(launch(NULL) == SAMPLE_WRONG_DEVICE);
  pointers[0] = right;
}

static void expect_no_compiler(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  REQUIRE(maps);
  for (char line[4096]; fgets(line, sizeof line, maps);)
    REQUIRE(!strstr(line, "libnvrtc") && !strstr(line, "libstridewise"));
  fclose(maps);
}

int main(void) {
  const int count = read_arguments();
  expect_refusals();
  REQUIRE(launch(NULL) == SAMPLE_OK);
  write_arguments(count);
  REQUIRE(sample_check_indices() == SAMPLE_OK);
  FILE *file = fopen("microseconds", "w");
  REQUIRE(file && fprintf(file, "%f\n", least_microseconds(launch, NULL)) > 0 && !fclose(file));
  expect_no_compiler();
  return 0;
}
