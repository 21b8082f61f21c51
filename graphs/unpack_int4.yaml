# Weights of 4 bits, eight to a word, unpacked and scaled block by block in one kernel.
# small: N=6 K=256 G=32
version: 1
dims: {N: 14336, K: 4096, G: 128}
inputs:
  - {name: packed, dtype: u32, shape: [N, K/8], range: [0, 4294967296]}
  - {name: scales, dtype: bf16, shape: [N, K/G]}
nodes:
  # Each byte holds two weights, the first in its low half.
  - {name: bytes, op: bitcast, in: packed, dtype: u8}
  - {name: pairs, op: unsqueeze, in: bytes, dim: -1}
  - {name: shifts, op: arange, end: 8, step: 4, dtype: u8}
  - {name: shifted, op: bitwise_right_shift, in: [pairs, shifts]}
  - {name: levels, op: bitwise_and, in: [shifted, 15]}
  - {name: blocks, op: reshape, in: levels, shape: [N, K/G, G]}
  - {name: real, op: cast, in: blocks, dtype: bf16}
  - {name: centred, op: sub, in: [real, 8]}
  - {name: scale, op: unsqueeze, in: scales, dim: -1}
  - {name: scaled, op: mul, in: [centred, scale]}
  - {name: out, op: reshape, in: scaled, shape: [N, K]}
outputs: [out]
