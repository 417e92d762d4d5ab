// Each row divided by its root mean square, and weighted.
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
#each = affine_map<(i) -> (i)>
func.func @rms_norm(%x: tensor<${rows}x${columns}xf32>,
                    %weight: tensor<${columns}xf32>) -> tensor<${rows}x${columns}xf32> {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant ${columns}.0 : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %matrix = tensor.empty() : tensor<${rows}x${columns}xf32>
  %vector = tensor.empty() : tensor<${rows}xf32>
  %squares = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<${rows}x${columns}xf32>)
      outs(%matrix : tensor<${rows}x${columns}xf32>) {
  ^bb0(%value: f32, %unused: f32):
    %square = arith.mulf %value, %value : f32
    linalg.yield %square : f32
  } -> tensor<${rows}x${columns}xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%vector : tensor<${rows}xf32>) -> tensor<${rows}xf32>
  %totals = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%squares : tensor<${rows}x${columns}xf32>)
      outs(%zeros : tensor<${rows}xf32>) {
  ^bb0(%value: f32, %old: f32):
    %new = arith.addf %old, %value : f32
    linalg.yield %new : f32
  } -> tensor<${rows}xf32>
  %scales = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%totals : tensor<${rows}xf32>)
      outs(%vector : tensor<${rows}xf32>) {
  ^bb0(%total: f32, %unused: f32):
    %mean = arith.divf %total, %count : f32
    %padded = arith.addf %mean, %epsilon : f32
    %scale = math.rsqrt %padded : f32
    linalg.yield %scale : f32
  } -> tensor<${rows}xf32>
  %out = linalg.generic {indexing_maps = [#all, #row, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %scales, %weight : tensor<${rows}x${columns}xf32>, tensor<${rows}xf32>, tensor<${columns}xf32>)
      outs(%matrix : tensor<${rows}x${columns}xf32>) {
  ^bb0(%value: f32, %scale: f32, %factor: f32, %unused: f32):
    %unit = arith.mulf %value, %scale : f32
    %weighted = arith.mulf %unit, %factor : f32
    linalg.yield %weighted : f32
  } -> tensor<${rows}x${columns}xf32>
  return %out : tensor<${rows}x${columns}xf32>
}
