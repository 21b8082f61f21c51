# Two convolutions around a residual add. `stridewise layout` puts everything between them channels-last.
version: 1
dims: {N: 64, C: 256, H: 56}
inputs:
  - {name: x, dtype: bf16, shape: [N, C, H, H]}
  - {name: weight, dtype: bf16, shape: [C, C, 1, 1]}
nodes:
  - {name: active, op: relu, in: x}
  - name: first
    op: call
    in: [active, weight]
    dtype: bf16
    shape: [N, C, H, H]
    variants: &convolution
      # Given channels first, the library transposes its operand and its result: each is read and written once more.
      - {operands: [&first [C*H*H, H*H, H, 1], any], results: [*first], cost: 8*N*C*H*H}
      - {operands: [&last [C*H*H, 1, H*C, C], any], results: [*last]}
  - {name: sum, op: add, in: [first, active]}
  - {name: second, op: call, in: [sum, weight], dtype: bf16, shape: [N, C, H, H], variants: *convolution}
  - {name: out, op: relu, in: second}
outputs: [out]
