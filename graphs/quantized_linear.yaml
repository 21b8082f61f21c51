# A quantized linear layer: byte operands, an exact integer product, and bytes out, on any device.
# small: M=5 N=24 K=32
version: 1
dims: {M: 512, N: 1024, K: 1024}
inputs:
  - {name: x, dtype: f32, shape: [M, K]}
  - {name: weight, dtype: i8, shape: [N, K], range: [-127, 128]}
  - {name: bias, dtype: f32, shape: [N]}
nodes:
  - {name: x_bytes, op: quantize, in: x, scale: 0.03, zero_point: 128, dtype: u8}
  - {name: x_wide, op: cast, in: x_bytes, dtype: i32}
  - {name: x_levels, op: sub, in: [x_wide, 128]}
  - {name: weight_wide, op: cast, in: weight, dtype: i32}
  - {name: weight_columns, op: transpose, in: weight_wide, dims: [0, 1]}
  - {name: product, op: matmul, in: [x_levels, weight_columns]}
  # The scale of x times that of the weights, 0.0005.
  - {name: real, op: dequantize, in: product, scale: 1.5e-5, zero_point: 0}
  - {name: shifted, op: add, in: [real, bias]}
  - {name: out, op: quantize, in: shifted, scale: 0.05, zero_point: 128, dtype: u8}
outputs: [out]
