// One attention head in linalg on tensors: each query's row of scores is made, used and dropped.
// Plans differ by target: compare `--target cpu` with `--target gpu`, which keeps the two products as tiled kernels.
#element = affine_map<(query, key) -> (query, key)>
#row = affine_map<(query, key) -> (query)>
func.func @attention(%queries: tensor<24x16xf32>, %keys: tensor<40x16xf32>, %values: tensor<40x16xf32>)
    -> tensor<24x16xf32> {
  %zero = arith.constant 0.0 : f32
  %lowest = arith.constant 0xFF800000 : f32
  %scale = arith.constant 0.25 : f32
  %vector = tensor.empty() : tensor<24xf32>
  %square = tensor.empty() : tensor<24x40xf32>
  %no_scores = linalg.fill ins(%zero : f32) outs(%square : tensor<24x40xf32>) -> tensor<24x40xf32>
  %scores = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%queries, %keys : tensor<24x16xf32>, tensor<40x16xf32>)
      outs(%no_scores : tensor<24x40xf32>) -> tensor<24x40xf32>
  %no_peaks = linalg.fill ins(%lowest : f32) outs(%vector : tensor<24xf32>) -> tensor<24xf32>
  %peaks = linalg.reduce { arith.maximumf } ins(%scores : tensor<24x40xf32>) outs(%no_peaks : tensor<24xf32>)
      dimensions = [1]
  %powers = linalg.generic {indexing_maps = [#element, #row, #element], iterator_types = ["parallel", "parallel"]}
      ins(%scores, %peaks : tensor<24x40xf32>, tensor<24xf32>) outs(%square : tensor<24x40xf32>) {
  ^bb0(%score: f32, %peak: f32, %unused: f32):
    %shifted = arith.subf %score, %peak : f32
    %scaled = arith.mulf %shifted, %scale : f32
    %power = math.exp %scaled : f32
    linalg.yield %power : f32
  } -> tensor<24x40xf32>
  %no_totals = linalg.fill ins(%zero : f32) outs(%vector : tensor<24xf32>) -> tensor<24xf32>
  %totals = linalg.reduce { arith.addf } ins(%powers : tensor<24x40xf32>) outs(%no_totals : tensor<24xf32>)
      dimensions = [1]
  %weights = linalg.generic {indexing_maps = [#element, #row, #element], iterator_types = ["parallel", "parallel"]}
      ins(%powers, %totals : tensor<24x40xf32>, tensor<24xf32>) outs(%square : tensor<24x40xf32>) {
  ^bb0(%power: f32, %total: f32, %unused: f32):
    %weight = arith.divf %power, %total : f32
    linalg.yield %weight : f32
  } -> tensor<24x40xf32>
  %result = tensor.empty() : tensor<24x16xf32>
  %no_result = linalg.fill ins(%zero : f32) outs(%result : tensor<24x16xf32>) -> tensor<24x16xf32>
  %out = linalg.matmul ins(%weights, %values : tensor<24x40xf32>, tensor<40x16xf32>)
      outs(%no_result : tensor<24x16xf32>) -> tensor<24x16xf32>
  return %out : tensor<24x16xf32>
}
