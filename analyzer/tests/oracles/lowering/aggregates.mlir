func.func @softmax_middle(%x: tensor<2x5x3xf32>) -> tensor<2x5x3xf32> {
  %e = tensor.empty() : tensor<2x5x3xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x5x3xf32>) outs(%e : tensor<2x5x3xf32>) -> tensor<2x5x3xf32>
  return %y : tensor<2x5x3xf32>
}
// -----
func.func @softmax_of_one_row(%x: tensor<7xf64>) -> tensor<7xf64> {
  %y = linalg.softmax dimension(0) ins(%x : tensor<7xf64>) outs(%x : tensor<7xf64>) -> tensor<7xf64>
  return %y : tensor<7xf64>
}
// -----
func.func @pack_with_padding(%x: tensor<5x3x7xf32>, %pad: f32) -> tensor<3x2x3x4x2xf32> {
  %e = tensor.empty() : tensor<3x2x3x4x2xf32>
  %y = linalg.pack %x padding_value(%pad : f32) outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = [4, 2]
    into %e : tensor<5x3x7xf32> -> tensor<3x2x3x4x2xf32>
  return %y : tensor<3x2x3x4x2xf32>
}
// -----
func.func @pack_evenly(%x: tensor<4x6xf32>) -> tensor<2x2x2x3xf32> {
  %e = tensor.empty() : tensor<2x2x2x3xf32>
  %y = linalg.pack %x inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %e : tensor<4x6xf32> -> tensor<2x2x2x3xf32>
  return %y : tensor<2x2x2x3xf32>
}
// -----
func.func @unpack_ragged(%x: tensor<3x2x3x4x2xf32>) -> tensor<5x3x7xf32> {
  %e = tensor.empty() : tensor<5x3x7xf32>
  %y = linalg.unpack %x outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = [4, 2]
    into %e : tensor<3x2x3x4x2xf32> -> tensor<5x3x7xf32>
  return %y : tensor<5x3x7xf32>
}
