// Seeds in the dialects that the tests otherwise write as they run.
func.func @layer(%x: tensor<1x6x6x2xf32>, %w: tensor<3x3x3x2xf32>, %b: tensor<3xf32>) -> tensor<1x3x3x3xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.conv2d %x, %w, %b, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>} : (tensor<1x6x6x2xf32>, tensor<3x3x3x2xf32>, tensor<3xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x6x6x3xf32>
  %1 = tosa.clamp %0 {min_val = 0.0 : f32, max_val = 6.0 : f32} : (tensor<1x6x6x3xf32>) -> tensor<1x6x6x3xf32>
  %2 = tosa.max_pool2d %1 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>} : (tensor<1x6x6x3xf32>) -> tensor<1x3x3x3xf32>
  return %2 : tensor<1x3x3x3xf32>
}

// -----
func.func @layout(%x: tensor<2x3x4xf32>, %fill: tensor<1xf32>) -> tensor<12x1xf32> {
  %shape = tosa.const_shape {values = dense<[4, 6]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %copies = tosa.const_shape {values = dense<[2, 1]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %margins = tosa.const_shape {values = dense<[1, 1, 0, 2]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %0 = tosa.transpose %x {perms = array<i32: 2, 0, 1>} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = tosa.reshape %0, %shape : (tensor<4x2x3xf32>, !tosa.shape<2>) -> tensor<4x6xf32>
  %2 = tosa.pad %1, %margins, %fill : (tensor<4x6xf32>, !tosa.shape<4>, tensor<1xf32>) -> tensor<6x8xf32>
  %3 = tosa.tile %2, %copies : (tensor<6x8xf32>, !tosa.shape<2>) -> tensor<12x8xf32>
  %4 = tosa.reverse %3 {axis = 1 : i32} : (tensor<12x8xf32>) -> tensor<12x8xf32>
  %5 = tosa.reduce_sum %4 {axis = 1 : i32} : (tensor<12x8xf32>) -> tensor<12x1xf32>
  return %5 : tensor<12x1xf32>
}

// -----
func.func @quantized(%a: tensor<1x3x4xi8>, %b: tensor<1x4x2xi8>, %m: tensor<1xi32>, %s: tensor<1xi8>) -> tensor<1x3xi32> {
  %z8 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %z32 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
  %0 = tosa.matmul %a, %b, %z8, %z8 : (tensor<1x3x4xi8>, tensor<1x4x2xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x3x2xi32>
  %1 = tosa.rescale %0, %m, %s, %z32, %z8 {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false} : (tensor<1x3x2xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x3x2xi8>
  %2 = tosa.argmax %1 {axis = 2 : i32} : (tensor<1x3x2xi8>) -> tensor<1x3xi32>
  return %2 : tensor<1x3xi32>
}

// -----
func.func @scores(%q: tensor<3x4xf32>, %k: tensor<5x4xf32>, %at: tensor<i32>) -> tensor<2x8xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %0 = stablehlo.dot_general %q, %k, contracting_dims = [1] x [1] : (tensor<3x4xf32>, tensor<5x4xf32>) -> tensor<3x5xf32>
  %1 = stablehlo.exponential %0 : tensor<3x5xf32>
  %2 = stablehlo.reduce(%1 init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<3x5xf32>, tensor<f32>) -> tensor<3xf32>
  %3 = stablehlo.broadcast_in_dim %2, dims = [0] : (tensor<3xf32>) -> tensor<3x5xf32>
  %4 = stablehlo.divide %1, %3 : tensor<3x5xf32>
  %5 = stablehlo.concatenate %4, %q, dim = 1 : (tensor<3x5xf32>, tensor<3x4xf32>) -> tensor<3x9xf32>
  %6 = stablehlo.dynamic_slice %5, %at, %at, sizes = [2, 8] : (tensor<3x9xf32>, tensor<i32>, tensor<i32>) -> tensor<2x8xf32>
  return %6 : tensor<2x8xf32>
}
