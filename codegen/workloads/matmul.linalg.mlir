// A matrix product, a bias and a ReLU.
#all = affine_map<(i, j) -> (i, j)>
#column = affine_map<(i, j) -> (j)>
func.func @matmul(%a: tensor<${rows}x${depth}xf32>,
                  %b: tensor<${depth}x${columns}xf32>,
                  %bias: tensor<${columns}xf32>) -> tensor<${rows}x${columns}xf32> {
  %zero = arith.constant 0.0 : f32
  %matrix = tensor.empty() : tensor<${rows}x${columns}xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%matrix : tensor<${rows}x${columns}xf32>) -> tensor<${rows}x${columns}xf32>
  %product = linalg.matmul ins(%a, %b : tensor<${rows}x${depth}xf32>, tensor<${depth}x${columns}xf32>)
      outs(%zeros : tensor<${rows}x${columns}xf32>) -> tensor<${rows}x${columns}xf32>
  %biased = linalg.generic {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : tensor<${rows}x${columns}xf32>, tensor<${columns}xf32>)
      outs(%matrix : tensor<${rows}x${columns}xf32>) {
  ^bb0(%value: f32, %offset: f32, %unused: f32):
    %sum = arith.addf %value, %offset : f32
    linalg.yield %sum : f32
  } -> tensor<${rows}x${columns}xf32>
  %out = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%biased : tensor<${rows}x${columns}xf32>)
      outs(%matrix : tensor<${rows}x${columns}xf32>) {
  ^bb0(%value: f32, %unused: f32):
    %relu = arith.maximumf %value, %zero : f32
    linalg.yield %relu : f32
  } -> tensor<${rows}x${columns}xf32>
  return %out : tensor<${rows}x${columns}xf32>
}
