dims: {N: 4}
inputs:
  - &x {name: x, dtype: f16, shape: (2, N, 3), strides: [1, -6, 2], offset: 18}
  - {<<: *x, name: y, dtype: i8}
nodes:
  - {name: a, op: unfold, in: x, dim: 1, size: 2, step: 2}
  - {name: b, op: diagonal, in: a, offset: -1, dims: [1, 2]}
  - {name: c, op: slice, in: y, dim: -1, start: 1, step: 2}
  - {name: d, op: squeeze, in: c}
  - {name: e, op: as_strided, in: d, shape: [2, 2, 1], strides: [3, -1, 0]}
  - {name: f, op: copy_, in: [b, e]}
  - {name: g, op: restride, in: d, strides: [9, 2], expect: {shape: [2, N]}}
outputs: [x, g]
