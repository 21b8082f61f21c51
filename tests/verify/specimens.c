#include "specimens.h"

// Small random graphs seldom or never have these.
static const char *const special_graphs[] = {
    "inputs: [{name: x, dtype: f32, shape: [11000, 6]}]\n"
    "nodes: [{name: out, op: sum, in: x, dims: [0]}]",
    "inputs: [{name: x, dtype: f32, shape: [150, 7]}]\n"
    "nodes: [{name: out, op: softmax, in: x, dim: 1}]",
    "inputs: [{name: x, dtype: f16, shape: [3, 900]}]\n"
    "nodes: [{name: out, op: softmax, in: x, dim: 1}]",
    "inputs: [{name: x, dtype: f32, shape: [37, 45]}, {name: y, dtype: f32, shape: [45, 37]}]\n"
    "nodes: [{name: t, op: transpose, in: y, dims: [0, 1]}, {name: s, op: add, in: [t, x]},\n"
    "        {name: out, op: copy_, in: [x, s]}]",
    "inputs: [{name: x, dtype: f16, shape: [5, 300]}]\n"
    "nodes: [{name: w, op: cast, in: x, dtype: f32}, {name: m, op: mean, in: w, dims: [1], "
    "keepdim: true},\n"
    "        {name: d, op: sub, in: [w, m]}, {name: s, op: mul, in: [d, d]},\n"
    "        {name: v, op: sum, in: s, dims: [1], keepdim: true}, {name: out, op: div, in: [d, "
    "v]}]",
    "inputs: [{name: x, dtype: f32, shape: [700, 6]}, {name: w, dtype: f32, shape: [6]}]\n"
    "nodes: [{name: r, op: sum, in: x, dims: [1], keepdim: true}, {name: d, op: sub, in: [x, r]},\n"
    "        {name: c, op: sum, in: d, dims: [0]}, {name: to_w, op: copy_, in: [w, c]},\n"
    "        {name: out, op: view, in: d, shape: [-1]}]",
    "inputs: [{name: x, dtype: f32, shape: [2, 1100]}]\n"
    "nodes: [{name: out, op: cumsum, in: x, dim: 1}]",
    "inputs: [{name: x, dtype: i32, shape: [256, 5]}]\n"
    "nodes: [{name: out, op: cumsum, in: x, dim: 0}]",
    "inputs: [{name: x, dtype: f32, shape: [20, 32]}, {name: i, dtype: i32, shape: [37]},\n"
    "         {name: y, dtype: f32, shape: [37, 32]}]\n"
    "nodes: [{name: out, op: index_add_, in: [x, i, y], dim: 0, any_order: true}]"};

// Its channels are too long for one turn of a block, and their rows are no power of two.
static const char batch_norm[] =
    "inputs: [{name: x, dtype: f32, shape: [44, 2, 49]}]\n"
    "nodes: [{name: m, op: sum, in: x, dims: [0, 2], keepdim: true}, {name: d, op: sub, in: [x, "
    "m]},\n"
    "        {name: top, op: amax, in: d, dims: [0, 2], keepdim: true},\n"
    "        {name: out, op: mul, in: [d, top]}]\noutputs: [out, m]";

void choose_specimen(Subject *subject, uint64_t seed) {
  const int special = (int)(seed % 32);
  if (seed % 16 == 15) {
    subject_parse(subject, "%s", batch_norm);
    subject->options.choice = (int)(scramble(seed) % 1000);
    subject->options.target = &tiny_target;
  } else if (special < COUNT_OF(special_graphs) && (special || seed % 512 == 0)) {
    subject_parse(subject, "%s\noutputs: [out]", special_graphs[special]);
    subject->options.choice = (int)(scramble(seed) % 4 * seed);
    subject->options.target = seed / 32 % 2 ? NULL : &tiny_target;
    subject->options.departures =
        special > 3
            ? (unsigned)(DEPART_JOIN | DEPART_COMPOUND | (seed / 64 % 3 == 1 ? 0 : DEPART_PASSES))
            : 0;
  } else {
    const int64_t elements = seed % 8 ? 1100 + (int64_t)(scramble(seed) % 1500) : 200;
    subject_random(subject, seed, (GraphScale){elements, .huge_strides = seed % 5 == 0}, true);
  }
}
