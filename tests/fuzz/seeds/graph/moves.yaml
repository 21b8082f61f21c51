inputs:
  - {name: x, dtype: f32, shape: [4, 2, 3]}
  - {name: i, dtype: i64, shape: [2], range: [0, 2]}
nodes:
  - {name: a, op: pad, in: x, pad: [2, -1, 1, 1], mode: circular}
  - {name: b, op: pixel_shuffle, in: a, factor: 2}
  - {name: c, op: roll, in: b, shifts: [3], dims: [1]}
  - {name: d, op: index_select, in: [c, i], dim: 2}
  - {name: e, op: repeat, in: d, repeats: [2, 1, 2]}
  - {name: f, op: triu, in: e, diagonal: -1}
  - {name: g, op: stack, in: [e, f], dim: 1}
outputs: [g]
