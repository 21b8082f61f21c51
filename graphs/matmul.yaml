# A matrix product with a transposed operand, whose strides go to cuBLAS with no copy.
# small: M=48 N=40 K=56
version: 1
dims: {M: 4096, N: 4096, K: 4096}
inputs:
  - {name: x, dtype: bf16, shape: [M, K]}
  - {name: weight, dtype: bf16, shape: [N, K]}
nodes:
  - {name: transposed, op: transpose, in: weight, dims: [0, 1]}
  - {name: out, op: matmul, in: [x, transposed]}
outputs: [out]
