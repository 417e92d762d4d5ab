// The softmax of each row.
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @softmax(%x: tensor<${rows}x${columns}xf32>) -> tensor<${rows}x${columns}xf32> {
  %lowest = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %matrix = tensor.empty() : tensor<${rows}x${columns}xf32>
  %vector = tensor.empty() : tensor<${rows}xf32>
  %lows = linalg.fill ins(%lowest : f32) outs(%vector : tensor<${rows}xf32>) -> tensor<${rows}xf32>
  %peaks = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<${rows}x${columns}xf32>)
      outs(%lows : tensor<${rows}xf32>) {
  ^bb0(%value: f32, %old: f32):
    %new = arith.maximumf %old, %value : f32
    linalg.yield %new : f32
  } -> tensor<${rows}xf32>
  %powers = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %peaks : tensor<${rows}x${columns}xf32>, tensor<${rows}xf32>)
      outs(%matrix : tensor<${rows}x${columns}xf32>) {
  ^bb0(%value: f32, %peak: f32, %unused: f32):
    %shifted = arith.subf %value, %peak : f32
    %power = math.exp %shifted : f32
    linalg.yield %power : f32
  } -> tensor<${rows}x${columns}xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%vector : tensor<${rows}xf32>) -> tensor<${rows}xf32>
  %totals = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%powers : tensor<${rows}x${columns}xf32>)
      outs(%zeros : tensor<${rows}xf32>) {
  ^bb0(%value: f32, %old: f32):
    %new = arith.addf %old, %value : f32
    linalg.yield %new : f32
  } -> tensor<${rows}xf32>
  %out = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%powers, %totals : tensor<${rows}x${columns}xf32>, tensor<${rows}xf32>)
      outs(%matrix : tensor<${rows}x${columns}xf32>) {
  ^bb0(%power: f32, %total: f32, %unused: f32):
    %share = arith.divf %power, %total : f32
    linalg.yield %share : f32
  } -> tensor<${rows}x${columns}xf32>
  return %out : tensor<${rows}x${columns}xf32>
}
