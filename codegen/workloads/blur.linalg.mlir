// A 3x3 blur in two stages.
#all = affine_map<(i, j) -> (i, j)>
func.func @blur(%image: tensor<${rows}x${columns}xf32>) -> tensor<${inner_rows}x${inner_columns}xf32> {
  %third = arith.constant 0.333333343 : f32
  %tall = tensor.empty() : tensor<${rows}x${inner_columns}xf32>
  %matrix = tensor.empty() : tensor<${inner_rows}x${inner_columns}xf32>
  %left = tensor.extract_slice %image[0, 0] [${rows}, ${inner_columns}] [1, 1]
      : tensor<${rows}x${columns}xf32> to tensor<${rows}x${inner_columns}xf32>
  %middle = tensor.extract_slice %image[0, 1] [${rows}, ${inner_columns}] [1, 1]
      : tensor<${rows}x${columns}xf32> to tensor<${rows}x${inner_columns}xf32>
  %right = tensor.extract_slice %image[0, 2] [${rows}, ${inner_columns}] [1, 1]
      : tensor<${rows}x${columns}xf32> to tensor<${rows}x${inner_columns}xf32>
  %across = linalg.generic {indexing_maps = [#all, #all, #all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%left, %middle, %right : tensor<${rows}x${inner_columns}xf32>, tensor<${rows}x${inner_columns}xf32>, tensor<${rows}x${inner_columns}xf32>)
      outs(%tall : tensor<${rows}x${inner_columns}xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %unused: f32):
    %pair = arith.addf %a, %b : f32
    %sum = arith.addf %pair, %c : f32
    %mean = arith.mulf %sum, %third : f32
    linalg.yield %mean : f32
  } -> tensor<${rows}x${inner_columns}xf32>
  %above = tensor.extract_slice %across[0, 0] [${inner_rows}, ${inner_columns}] [1, 1]
      : tensor<${rows}x${inner_columns}xf32> to tensor<${inner_rows}x${inner_columns}xf32>
  %level = tensor.extract_slice %across[1, 0] [${inner_rows}, ${inner_columns}] [1, 1]
      : tensor<${rows}x${inner_columns}xf32> to tensor<${inner_rows}x${inner_columns}xf32>
  %below = tensor.extract_slice %across[2, 0] [${inner_rows}, ${inner_columns}] [1, 1]
      : tensor<${rows}x${inner_columns}xf32> to tensor<${inner_rows}x${inner_columns}xf32>
  %out = linalg.generic {indexing_maps = [#all, #all, #all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%above, %level, %below : tensor<${inner_rows}x${inner_columns}xf32>, tensor<${inner_rows}x${inner_columns}xf32>, tensor<${inner_rows}x${inner_columns}xf32>)
      outs(%matrix : tensor<${inner_rows}x${inner_columns}xf32>) {
  ^bb0(%a: f32, %b: f32, %c: f32, %unused: f32):
    %pair = arith.addf %a, %b : f32
    %sum = arith.addf %pair, %c : f32
    %mean = arith.mulf %sum, %third : f32
    linalg.yield %mean : f32
  } -> tensor<${inner_rows}x${inner_columns}xf32>
  return %out : tensor<${inner_rows}x${inner_columns}xf32>
}
