func.func @total_variation(%x: tensor<2048x2048xf32>) -> (tensor<f32>, tensor<f32>) {
  %z = arith.constant 0.0 : f32
  %hi0 = tensor.extract_slice %x[1, 0] [2047, 2048] [1, 1] : tensor<2048x2048xf32> to tensor<2047x2048xf32>
  %lo0 = tensor.extract_slice %x[0, 0] [2047, 2048] [1, 1] : tensor<2048x2048xf32> to tensor<2047x2048xf32>
  %s0_e = tensor.empty() : tensor<f32>
  %s0_0 = linalg.fill ins(%z : f32) outs(%s0_e : tensor<f32>) -> tensor<f32>
  %s0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%hi0, %lo0 : tensor<2047x2048xf32>, tensor<2047x2048xf32>) outs(%s0_0 : tensor<f32>) {
  ^bb0(%a: f32, %b: f32, %acc: f32):
    %d = arith.subf %a, %b : f32
    %t = arith.mulf %d, %d : f32
    %y = arith.addf %acc, %t : f32
    linalg.yield %y : f32
  } -> tensor<f32>
  %hi1 = tensor.extract_slice %x[0, 1] [2048, 2047] [1, 1] : tensor<2048x2048xf32> to tensor<2048x2047xf32>
  %lo1 = tensor.extract_slice %x[0, 0] [2048, 2047] [1, 1] : tensor<2048x2048xf32> to tensor<2048x2047xf32>
  %s1_e = tensor.empty() : tensor<f32>
  %s1_0 = linalg.fill ins(%z : f32) outs(%s1_e : tensor<f32>) -> tensor<f32>
  %s1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%hi1, %lo1 : tensor<2048x2047xf32>, tensor<2048x2047xf32>) outs(%s1_0 : tensor<f32>) {
  ^bb0(%a: f32, %b: f32, %acc: f32):
    %d = arith.subf %a, %b : f32
    %t = arith.mulf %d, %d : f32
    %y = arith.addf %acc, %t : f32
    linalg.yield %y : f32
  } -> tensor<f32>
  return %s0, %s1 : tensor<f32>, tensor<f32>
}
