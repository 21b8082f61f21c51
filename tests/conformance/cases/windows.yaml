# Scans of several levels of blocks, on axes that the blocks do not divide.
version: 1
inputs:
  - {name: k, dtype: i8, shape: [2, 150001], strides: [1, 2]}
  - {name: x, dtype: bf16, shape: [1003, 5, 8], strides: [1, 8030, 1003]}
  - {name: mask, dtype: bool, shape: [2, 4096]}
nodes:
  - {name: long, op: cumsum, in: k, dim: 1}
  - {name: outer, op: cumsum, in: x, dim: 0}
  - {name: inner, op: cumsum, in: x, dim: -1}
  - {name: positions, op: cumsum, in: mask, dim: 1}
outputs: [long, outer, inner, positions]
---
# The pool of a ResNet's stem, channels-last, on ties and NaNs, with its gradient.
version: 1
inputs:
  - {name: x, dtype: f16, shape: [2, 8, 31, 30], strides: [7440, 1, 240, 8]}
  - {name: gradient, dtype: f16, shape: [2, 8, 16, 15]}
nodes:
  - {name: whole, op: round, in: x}
  - {name: rare, op: gt, in: [x, 1.2]}
  - {name: holed, op: where, in: [rare, .nan, whole]}
  - {name: maxima, op: max_pool, in: holed, kernel_size: [3, 3], stride: 2, padding: 1}
  - {name: places, op: argmax_pool, in: holed, kernel_size: [3, 3], stride: 2, padding: 1}
  - {name: back, op: max_pool_backward, in: [gradient, places], shape: [2, 8, 31, 30], kernel_size: [3, 3], stride: 2, padding: 1}
outputs: [maxima, places, back]
---
# Crops so deep that the padded tensor holds nothing but padding.
version: 1
inputs:
  - {name: x, dtype: f32, shape: [3, 2, 2]}
nodes:
  - {name: reflected, op: pad_backward, in: x, pad: [3, -6, -6, 3], mode: reflect}
  - {name: replicated, op: pad_backward, in: x, pad: [3, -6, -6, 3], mode: replicate}
outputs: [reflected, replicated]
