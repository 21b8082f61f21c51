// Data into and out of `run`. The files here are built by hand, from the formats' descriptions.
#include "cli/program.h"

#include <math.h>
#include <stdio.h>

PROGRAM_SUITE(tensor_files);

// x is returned, and so is its storage: the second shows where the values were placed.
static void write_graph(const char *dtype, const char *layout, int storage) {
  char text[512];
  snprintf(text, sizeof text,
           "inputs: [{name: x, dtype: %s, %s}]\n"
           "nodes: [{name: raw, op: as_strided, in: x, shape: [%d], strides: [1], offset: 0}]\n"
           "outputs: [x, raw]\n",
           dtype, layout, storage);
  write_text("g.yaml", text);
}

static void write_parts(const char *name, const void *start, size_t start_size, const char *header,
                        const void *data, size_t size) {
  FILE *file = fopen(name, "w");
  fwrite(start, 1, start_size, file);
  fputs(header, file);
  fwrite(data, 1, size, file);
  cr_assert_eq(fclose(file), 0);
}

static void write_npy(int version, const char *header, const void *data, size_t size) {
  const unsigned char start[12] = {
      0x93, 'N', 'U', 'M', 'P', 'Y', (unsigned char)version, 0, (unsigned char)strlen(header)};
  write_parts("x.npy", start, version == 1 ? 10 : 12, header, data, size);
}

static void write_archive(const char *header, const void *data, size_t size) {
  const uint64_t length = strlen(header);
  write_parts("in.st", &length, sizeof length, header, data, size);
}

// An entry of out.st, which must have this dtype and size.
static const void *output(const char *name, const char *dtype, size_t size) {
  size_t total = 0;
  const char *bytes = read_bytes("out.st", &total);
  uint64_t length = 0;
  memcpy(&length, bytes, sizeof length);
  json_t *header = json_loadb(bytes + 8, length, 0, NULL);
  const json_t *entry = json_object_get(header, name);
  const size_t begin = (size_t)json_integer_value(item_at(entry, "data_offsets", 0));
  const size_t end = (size_t)json_integer_value(item_at(entry, "data_offsets", 1));
  cr_assert(entry && length % 8 == 0 && end - begin == size && 8 + length + end <= total);
  cr_assert_str_eq(text_at(entry, "dtype"), dtype);
  json_decref(header);
  return bytes + 8 + length + begin;
}

#define expect_output(name, dtype, values)                                                         \
  cr_expect_arr_eq(output(name, dtype, sizeof(values)), values, sizeof(values))
#define RUN "run g.yaml --device eager --outputs out.st "

static const int16_t rows[] = {1, 2, 3, 4, 5, -2}, columns[] = {1, 4, 2, 5, 3, -2};
static const char plain_header[] =
    "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }  \n";

Test(tensor_files, every_form_of_npy_gives_the_same_values) {
  static const unsigned char big_endian[] = {0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0xff, 0xfe};
  static const struct {
    int version;
    const char *header;
    const void *data;
  } forms[] = {
      {1, plain_header, rows},
      {2, plain_header, rows},
      {3, plain_header, rows},
      {1, "{'descr': '<i2', 'fortran_order': True, 'shape': (2, 3), }\n", columns},
      {1, "{'descr': '>i2', 'fortran_order': False, 'shape': (2, 3), }\n", big_endian},
      {1, "{\"shape\":(2L,3L,),\"fortran_order\":False,\"descr\":\"=i2\"}", rows},
      {1, "{'descr': 'int16', 'fortran_order': False, 'shape': (2, 3)}", rows},
      {1, "{'descr': '>h', 'fortran_order': False, 'shape': (2, 3)}", big_endian},
  };
  write_graph("i16", "shape: [2, 3], strides: [-1, 3], offset: 1", 8);
  static const int16_t placed[] = {4, 1, 0, 5, 2, 0, -2, 3};
  for (size_t k = 0; k < sizeof forms / sizeof *forms; k++) {
    write_npy(forms[k].version, forms[k].header, forms[k].data, sizeof rows);
    expect_report(k ? RUN "--input x=x.npy" : RUN "--input x=- <x.npy");
    expect_output("x", "I16", rows);
    expect_output("raw", "I16", placed);
  }
}

Test(tensor_files, every_dtype_passes_through_both_formats) {
  static const struct {
    const char *ours, *safetensors, *numpy;
    size_t size;
  } types[] = {
      {"bool", "BOOL", "|b1", 1}, {"u8", "U8", "|u1", 1},          {"i8", "I8", "|i1", 1},
      {"i16", "I16", "<i2", 2},   {"i32", "I32", "<i4", 4},        {"i64", "I64", "<i8", 8},
      {"f16", "F16", "<f2", 2},   {"bf16", "BF16", "<V2", 2},      {"f32", "F32", "<f4", 4},
      {"f64", "F64", "<f8", 8},   {"f8e4m3", "F8_E4M3", "<V1", 1}, {"f8e5m2", "F8_E5M2", "<f1", 1}};
  static const unsigned char data[16] = {1, 0, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
  for (size_t k = 0; k < sizeof types / sizeof *types; k++) {
    const size_t size = 2 * types[k].size;
    char header[256];
    write_graph(types[k].ours, "shape: [2]", 2);
    snprintf(
        header, sizeof header,
        "{\"__metadata__\":{\"by\":\"a test\"},\"other\":{\"dtype\":\"U16\",\"shape\":[0],"
        "\"data_offsets\":[0,0]},\"x\":{\"dtype\":\"%s\",\"shape\":[2],\"data_offsets\":[0,%zu]}} ",
        types[k].safetensors, size);
    write_archive(header, data, size);
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': (2,)}",
             types[k].numpy);
    write_npy(1, header, data, size);
    for (int form = 0; form < 2; form++) {
      expect_report(form ? RUN "--inputs in.st" : RUN "--input x=x.npy");
      cr_expect_arr_eq(output("x", types[k].safetensors, size), data, size, "%s", types[k].ours);
    }
  }
}

Test(tensor_files, a_storage_entry_is_taken_as_it_is) {
  write_graph("i16", "shape: [2, 3], strides: [1, 2]", 6);
  write_archive("{\"x.storage\":{\"dtype\":\"I16\",\"shape\":[6],\"data_offsets\":[0,12]}}",
                columns, sizeof columns);
  expect_report(RUN "--inputs in.st");
  expect_output("x", "I16", rows);
}

Test(tensor_files, an_input_with_the_name_of_a_storage_entry_gets_that_entry) {
  write_text("g.yaml", "inputs:\n- {name: x, dtype: i16, shape: [6]}\n"
                       "- {name: x.storage, dtype: i16, shape: [6]}\noutputs: [x, x.storage]");
  write_archive("{\"x.storage\":{\"dtype\":\"I16\",\"shape\":[6],\"data_offsets\":[0,12]}}",
                columns, sizeof columns);
  const json_t *inputs = json_object_get(expect_report(RUN "--inputs in.st"), "inputs");
  cr_expect_str_eq(text_at(inputs, "x"), "seed");
  expect_output("x.storage", "I16", columns);
}

Test(tensor_files, outputs_can_be_read_back_even_in_place) {
  write_graph("i16", "shape: [2, 3]", 6);
  write_npy(1, plain_header, rows, sizeof rows);
  expect_report(RUN "--input x=x.npy");
  expect_report(RUN "--inputs out.st");
  expect_output("x", "I16", rows);
}

Test(tensor_files, a_lone_output_can_be_an_npy_file) {
  write_text("g.yaml", "inputs: [{name: x, dtype: i16, shape: [2, 3]}]\n"
                       "nodes: [{name: t, op: transpose, in: x, dims: [0, 1]}]\noutputs: [t]");
  write_npy(1, plain_header, rows, sizeof rows);
  expect_report("run g.yaml --device eager --input x=x.npy --outputs y.npy");
  size_t size = 0;
  const char *bytes = read_bytes("y.npy", &size);
  cr_assert_eq(size, 128 + sizeof columns);
  cr_expect_arr_eq(bytes, "\x93NUMPY\1\0\x76\0", 10);
  expect_contains(bytes + 10, "{'descr': '<i2', 'fortran_order': False, 'shape': (3, 2), } ");
  cr_expect(bytes[127] == '\n' && !memcmp(bytes + 128, columns, sizeof columns));

  write_graph("i16", "shape: [2, 3]", 6);
  expect_failure("run g.yaml --outputs y.npy", 2, "usage", "the graph has 2 outputs");
  expect_failure("run g.yaml --outputs y.npz", 2, "usage", "only .npy and safetensors");
}

Test(tensor_files, named_sizes_follow_the_files) {
  write_text("g.yaml", "dims: {A: 7, B: 7, N: 7}\n"
                       "inputs: [{name: x, dtype: i16, shape: [N, A*B]},\n"
                       "         {name: y, dtype: i16, shape: [N, B]}]\noutputs: [x, y]");
  write_npy(1, plain_header, rows, sizeof rows);
  const json_t *y = item_at(expect_report(RUN "--input x=x.npy --dim A=1"), "outputs", 1);
  cr_expect_str_eq(list_at(y, "shape").text, "[2, 3]");
  expect_output("x", "I16", rows);
  write_archive("{\"y\":{\"dtype\":\"I16\",\"shape\":[6,1],\"data_offsets\":[0,12]}}", rows,
                sizeof rows);
  const json_t *x = item_at(expect_report(RUN "--inputs in.st"), "outputs", 0);
  cr_expect_str_eq(list_at(x, "shape").text, "[6, 7]");

  expect_failure(RUN "--inputs in.st --input x=x.npy", 1, "bad_data", "N is 2, from axis 0 of `x`");
  expect_failure(RUN "--inputs in.st --dim N=5", 1, "bad_data", "declares i16 [5, 1]");
}

Test(tensor_files, a_file_cut_anywhere_is_bad_data) {
  write_graph("i16", "shape: [2, 3]", 6);
  write_npy(2, plain_header, rows, sizeof rows);
  write_archive("{\"x\":{\"dtype\":\"I16\",\"shape\":[2,3],\"data_offsets\":[0,12]}}", rows,
                sizeof rows);
  for (int form = 0; form < 2; form++) {
    size_t size = 0;
    const char *bytes = read_bytes(form ? "in.st" : "x.npy", &size);
    for (size_t length = 0; length <= size + 1; length++) {
      write_bytes("cut", bytes, length);
      const Reply *reply = in_process(form ? RUN "--inputs cut" : RUN "--input x=cut");
      cr_expect(length == size ? reply->status == 0
                               : reply->status == 1 && strstr(reply->err, "bad_data"),
                "%zu of %zu bytes: %s", length, size, reply->err);
    }
  }
}

Test(tensor_files, an_npy_file_that_does_not_fit_is_bad_data) {
  static const char *const cases[][2] = {
      {"{'descr': '<f2', 'fortran_order': False, 'shape': (2, 3)}",
       "has f16 [2, 3], but the graph declares i16 [2, 3]"},
      {"{'descr': '<i2', 'fortran_order': False, 'shape': (3, 2)}", "has i16 [3, 2]"},
      {"{'descr': '<V2', 'fortran_order': False, 'shape': (2, 3)}", "untyped"},
      {"{'descr': '<U2', 'fortran_order': False, 'shape': (2, 3)}", "`<U2`"},
      {"{'descr': [('a', '<i2')], 'fortran_order': False, 'shape': (2, 3)}", "plain numbers"},
      {"{'descr': '<i2', 'fortran_order': False, 'shape': (-2, -3)}", "tuple"},
      {"{'descr': '<i2', 'fortran_order': False, 'shape': (4294967296, 4294967296)}", "too large"},
      {"{'descr': '<i2', 'shape': (2, 3)}", "fortran_order"},
  };
  write_graph("i16", "shape: [2, 3]", 6);
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    write_npy(1, cases[k][0], rows, sizeof rows);
    expect_failure(RUN "--input x=x.npy", 1, "bad_data", cases[k][1]);
  }
  write_npy(4, plain_header, rows, sizeof rows);
  expect_failure(RUN "--input x=x.npy", 1, "bad_data", "version 4");
  write_npy(1, plain_header, rows, sizeof rows);
  expect_failure(RUN "--inputs x.npy", 1, "bad_data", "--input NAME=FILE");
  expect_failure(RUN "--input y=x.npy", 2, "usage", "no input `y`");
  expect_failure(RUN "--input x=x.npy --input x=x.npy", 2, "usage", "twice");
  write_graph("i16", "shape: [2, 3], strides: [0, 1]", 3);
  expect_failure(RUN "--input x=x.npy", 1, "bad_data", "share memory");
  write_graph("bool", "shape: []", 1);
  write_npy(1, "{'descr': '|b1', 'fortran_order': False, 'shape': ()}", "\2", 1);
  expect_failure(RUN "--input x=x.npy", 1, "bad_data", "0 or 1");
}

#define ENTRY(name, dtype, shape, offsets)                                                         \
  "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

Test(tensor_files, an_archive_that_does_not_fit_is_bad_data) {
  static const char *const cases[][2] = {
      {"{" ENTRY("x", "F16", "[2,3]", "[0,12]") "}", "has f16 [2, 3]"},
      {"{" ENTRY("x", "C64", "[2,3]", "[0,12]") "}", "`C64`"},
      {"{" ENTRY("x", "I16", "[2,2]", "[0,12]") "}", "takes 8 bytes, but there are 12"},
      {"{" ENTRY("x", "I16", "[2,-3]", "[0,12]") "}", "axis 1"},
      {"{" ENTRY("x", "I16", "[2,3]", "[12,0]") "}", "data_offsets"},
      {"{" ENTRY("X", "I16", "[2,3]", "[0,12]") "}", "the first is `X`"},
      {"{" ENTRY("x.storage", "I16", "[2,3]", "[0,12]") "}", "declares i16 [6]"},
      {"{" ENTRY("x", "I16", "[2,3]", "[0,12]") "," ENTRY("y", "I16", "[1]", "[2,4]") "}",
       "overlap"},
      {"{" ENTRY("x", "I16", "[3]", "[0,6]") "," ENTRY("x.storage", "I16", "[3]", "[6,12]") "}",
       "both"},
      {"{" ENTRY("x", "I16", "[3]", "[0,6]") "," ENTRY("x", "I16", "[3]", "[6,12]") "}",
       "duplicate"},
      {"[]", "no JSON object"},
  };
  write_graph("i16", "shape: [2, 3]", 6);
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    write_archive(cases[k][0], rows, sizeof rows);
    expect_failure(RUN "--inputs in.st", 1, "bad_data", cases[k][1]);
  }
}

Test(tensor_files, a_failed_or_killed_write_leaves_the_old_file_and_nothing_else) {
  write_graph("f32", "shape: [100000]", 1);
  write_text("out.st", "the old results");
  // Past the size limit a write fails; or, where the signal is not ignored, the process dies.
  cr_expect_eq(shell("ulimit -f 16; trap '' XFSZ; stridewise " RUN)->status, 3);
  cr_expect_gt(shell("ulimit -c 0; ulimit -f 16; stridewise " RUN)->status, 128);
  cr_expect_str_eq(shell("cat out.st")->out, "the old results");
  cr_expect_eq(scratch_count(".stridewise*"), 0);
}

Test(tensor_files, a_replaced_file_keeps_its_mode_and_its_links) {
  write_graph("u8", "shape: [1]", 1);
  const Reply *reply = shell("touch real; chmod 600 real; ln -s real out.st; stridewise " RUN
                             ">/dev/null; test -L out.st && test -s real && stat -c %%a real");
  cr_expect_str_eq(reply->out, "600\n");
}

enum { MANY = 200000 };

Test(tensor_files, made_up_reals_are_normal_and_follow_the_seed_alone) {
  write_graph("f32", "shape: [200000]", 1);
  expect_report(RUN "--seed 7");
  const float *values = output("x", "F32", MANY * sizeof(float));
  double sum = 0, squares = 0, tails = 0;
  for (int k = 0; k < MANY; k++) {
    sum += values[k];
    squares += values[k] * values[k];
    tails += fabsf(values[k]) > 2;
  }
  cr_expect(fabs(sum / MANY) < 0.01 && fabs(squares / MANY - 1) < 0.02 &&
            fabs(tails / MANY - 0.0455) < 0.003);
  cr_expect_eq(
      shell("mv out.st first; taskset -c \"$(cut -d' ' -f39 /proc/self/stat)\" stridewise " RUN
            "--seed 7 && cmp out.st first")
          ->status,
      0);
  cr_expect_eq(shell("stridewise " RUN "--seed 8 && cmp out.st first")->status, 1);
}

Test(tensor_files, made_up_data_fills_its_range_and_stays_inside) {
  static const struct {
    const char *dtype, *range;
    double least, most;
  } cases[] = {{"u8", "", 0, 255},
               {"bool", "", 0, 1},
               {"i64", "", -100, 99},
               {"i32", ", range: [-3, 5]", -3, 4},
               {"i8", ", range: [100, 1000]", 100, 127},
               {"bf16", ", range: [1, 2]", 1, 2 - 0x1p-7},
               {"f16", ", range: [-2, -1]", -2, -1 - 0x1p-10},
               {"f8e4m3", ", range: [16, 32]", 16, 30}};
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    char text[256];
    snprintf(text, sizeof text,
             "inputs: [{name: x, dtype: %s, shape: [200000]%s}]\n"
             "nodes: [{name: y, op: cast, in: x, dtype: f64}]\noutputs: [y]",
             cases[k].dtype, cases[k].range);
    write_text("g.yaml", text);
    expect_report(RUN);
    const double *values = output("y", "F64", MANY * sizeof(double));
    double least = INFINITY, most = -INFINITY;
    for (int j = 0; j < MANY; j++) {
      least = fmin(least, values[j]);
      most = fmax(most, values[j]);
    }
    cr_expect(least == cases[k].least && most == cases[k].most, "%s: %g to %g", cases[k].dtype,
              least, most);
  }
  write_graph("u8", "shape: [1], range: [300, 400]", 1);
  expect_failure(RUN, 1, "bad_data", "no u8 value");
}

Test(tensor_files, scalars_come_from_the_command_line) {
  write_text("g.yaml", "inputs:\n- {name: rate, dtype: f32, shape: [], scalar: true}\n"
                       "- {name: step, dtype: i8, shape: []}\n"
                       "nodes: [{name: y, op: mul, in: [step, rate]}]\noutputs: [y]");
  expect_report(RUN "--scalar rate=2.5e-1 --scalar step=-6");
  static const float product[] = {-1.5F};
  expect_output("y", "F32", product);
  expect_failure(RUN "--scalar step=128", 2, "usage", "no value of i8");
  expect_failure(RUN "--scalar rate=fast", 2, "usage", "no value of f32");
  expect_failure(RUN "--scalar rate=1e99", 2, "usage", "no value of f32");
}
