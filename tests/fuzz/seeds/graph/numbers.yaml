inputs:
  - {name: x, dtype: bf16, shape: [2, 3, 4]}
  - {name: rate, dtype: f64, scalar: true}
nodes:
  - {name: a, op: arange, start: 9, end: 1, step: -2, dtype: bf16}
  - {name: b, op: matmul, in: [x, a]}
  - {name: c, op: softmax, in: b, dim: 0}
  - {name: d, op: pow, in: [c, rate]}
  - {name: e, op: lt, in: [d, 1e-3]}
  - {name: f, op: where, in: [e, d, -.inf]}
  - {name: g, op: mean, in: f, dims: [1], keepdim: true}
  - {name: h, op: clamp, in: g, min: 0, max: 6.5}
outputs: [h]
