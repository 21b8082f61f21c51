inputs:
  - {name: x, dtype: f16, shape: [2, 4, 6]}
nodes:
  - {name: a, op: neg, in: x}
  - {name: b, op: call, in: [a, x], dtype: f32, shape: [2, 4, 6], variants: [
      {operands: [[24, 6, 1], any], results: [[24, 6, 1], [3, 1]], cost: 9000000},
      {operands: [[24, 1, 4], any], results: [[32, 1, 5], [1, 2]]}]}
  - {name: c, op: result, in: b, index: 1, dtype: f32, shape: [2, 3]}
  - {name: d, op: view, in: b, shape: [8, 2, 3]}
  - {name: e, op: add, in: [d, c]}
outputs: [e]
