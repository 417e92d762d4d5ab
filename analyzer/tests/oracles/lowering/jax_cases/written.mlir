// What XLA takes, and JAX does not print.
func.func @main(%x: tensor<3x4xf32>, %y: tensor<4x2xf32>) -> (tensor<3x2xf32>, tensor<2x3x4xf32>, tensor<i32>) {
  %product = stablehlo.dot %x, %y : (tensor<3x4xf32>, tensor<4x2xf32>) -> tensor<3x2xf32>
  %twice = stablehlo.broadcast %x, sizes = [2] : (tensor<3x4xf32>) -> tensor<2x3x4xf32>
  %size = stablehlo.get_dimension_size %x, dim = 1 : (tensor<3x4xf32>) -> tensor<i32>
  return %product, %twice, %size : tensor<3x2xf32>, tensor<2x3x4xf32>, tensor<i32>
}
// -----
func.func @main(%x: tensor<f32>, %y: tensor<5xf32>) -> (tensor<5xf32>, tensor<5xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %is_positive = stablehlo.compare GT, %x, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
  %is_not = stablehlo.not %is_positive : tensor<i1>
  %first = "stablehlo.if"(%is_positive) ({
    stablehlo.return %y : tensor<5xf32>
  }, {
    %negated = stablehlo.negate %y : tensor<5xf32>
    stablehlo.return %negated : tensor<5xf32>
  }) : (tensor<i1>) -> tensor<5xf32>
  %second = "stablehlo.if"(%is_not) ({
    stablehlo.return %y : tensor<5xf32>
  }, {
    %doubled = stablehlo.add %y, %y : tensor<5xf32>
    stablehlo.return %doubled : tensor<5xf32>
  }) : (tensor<i1>) -> tensor<5xf32>
  return %first, %second : tensor<5xf32>, tensor<5xf32>
}
// -----
func.func @main(%x: tensor<2x7x3xf32>, %k: tensor<3x3x2xf32>) -> tensor<2x3x2xf32> {
  %y = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], reverse = [true]}
      {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x7x3xf32>, tensor<3x3x2xf32>) -> tensor<2x3x2xf32>
  return %y : tensor<2x3x2xf32>
}
// -----
func.func @main(%x: tensor<2x3xf32>) -> (tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<2x3xf32>, tensor<4xi32>, tensor<4x3x2xf32>) {
  %edges = chlo.constant dense<[0x7F800000, 0xFF800000, 0x7FC00000, 1.0]> : tensor<4xf32>
  %either = chlo.is_inf %edges : tensor<4xf32> -> tensor<4xi1>
  %above = chlo.is_pos_inf %edges : tensor<4xf32> -> tensor<4xi1>
  %below = chlo.is_neg_inf %edges : tensor<4xf32> -> tensor<4xi1>
  %tangent = chlo.tan %x : tensor<2x3xf32> -> tensor<2x3xf32>
  %slope = stablehlo.logistic %tangent : tensor<2x3xf32>
  %bases = stablehlo.constant dense<[3, -2, 2, 0]> : tensor<4xi32>
  %exponents = stablehlo.constant dense<[4, 3, -1, -3]> : tensor<4xi32>
  %powers = stablehlo.power %bases, %exponents : tensor<4xi32>
  %turned = stablehlo.broadcast_in_dim %x, dims = [2, 1] : (tensor<2x3xf32>) -> tensor<4x3x2xf32>
  return %either, %above, %below, %slope, %powers, %turned
      : tensor<4xi1>, tensor<4xi1>, tensor<4xi1>, tensor<2x3xf32>, tensor<4xi32>, tensor<4x3x2xf32>
}
// -----
func.func @main(%x: tensor<2x1x3xf32>, %y: tensor<4x1xf32>, %z: tensor<2xf32>) -> (tensor<2x4x3xf32>, tensor<2x4x3xi1>) {
  %0 = chlo.broadcast_add %x, %y : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<2x4x3xf32>
  %1 = chlo.broadcast_multiply %y, %0 : (tensor<4x1xf32>, tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
  %2 = chlo.broadcast_subtract %1, %x : (tensor<2x4x3xf32>, tensor<2x1x3xf32>) -> tensor<2x4x3xf32>
  %3 = chlo.broadcast_maximum %2, %y : (tensor<2x4x3xf32>, tensor<4x1xf32>) -> tensor<2x4x3xf32>
  %two = "chlo.constant_like"(%3) <{value = 2.0 : f32}> : (tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
  %4 = chlo.broadcast_power %two, %x : (tensor<2x4x3xf32>, tensor<2x1x3xf32>) -> tensor<2x4x3xf32>
  %5 = chlo.broadcast_divide %3, %4 : (tensor<2x4x3xf32>, tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
  %6 = chlo.broadcast_minimum %5, %x : (tensor<2x4x3xf32>, tensor<2x1x3xf32>) -> tensor<2x4x3xf32>
  %7 = chlo.broadcast_compare %x, %y {comparison_direction = #chlo<comparison_direction LT>}
      : (tensor<2x1x3xf32>, tensor<4x1xf32>) -> tensor<2x4x3xi1>
  return %6, %7 : tensor<2x4x3xf32>, tensor<2x4x3xi1>
}
