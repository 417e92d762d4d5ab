// Layer norm in linalg on tensors, as a framework prints it: each operation is a nest like any other.
// Two reductions and the work around them become one pass over each row.
#element = affine_map<(row, column) -> (row, column)>
#row = affine_map<(row, column) -> (row)>
#column = affine_map<(row, column) -> (column)>
func.func @layer_norm(%x: tensor<48x80xf32>, %gain: tensor<80xf32>, %bias: tensor<80xf32>) -> tensor<48x80xf32> {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant 80.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %vector = tensor.empty() : tensor<48xf32>
  %matrix = tensor.empty() : tensor<48x80xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%vector : tensor<48xf32>) -> tensor<48xf32>
  %sums = linalg.generic {indexing_maps = [#element, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<48x80xf32>) outs(%zeros : tensor<48xf32>) {
  ^bb0(%value: f32, %so_far: f32):
    %sum = arith.addf %so_far, %value : f32
    linalg.yield %sum : f32
  } -> tensor<48xf32>
  %centred = linalg.generic {indexing_maps = [#element, #row, #element], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums : tensor<48x80xf32>, tensor<48xf32>) outs(%matrix : tensor<48x80xf32>) {
  ^bb0(%value: f32, %sum: f32, %unused: f32):
    %mean = arith.divf %sum, %count : f32
    %difference = arith.subf %value, %mean : f32
    linalg.yield %difference : f32
  } -> tensor<48x80xf32>
  %squares = linalg.generic {indexing_maps = [#element, #row], iterator_types = ["parallel", "reduction"]}
      ins(%centred : tensor<48x80xf32>) outs(%zeros : tensor<48xf32>) {
  ^bb0(%value: f32, %so_far: f32):
    %square = arith.mulf %value, %value : f32
    %sum = arith.addf %so_far, %square : f32
    linalg.yield %sum : f32
  } -> tensor<48xf32>
  %out = linalg.generic {indexing_maps = [#element, #row, #column, #column, #element],
                         iterator_types = ["parallel", "parallel"]}
      ins(%centred, %squares, %gain, %bias : tensor<48x80xf32>, tensor<48xf32>, tensor<80xf32>, tensor<80xf32>)
      outs(%matrix : tensor<48x80xf32>) {
  ^bb0(%value: f32, %sum: f32, %scale: f32, %offset: f32, %unused: f32):
    %variance = arith.divf %sum, %count : f32
    %padded = arith.addf %variance, %epsilon : f32
    %inverse = math.rsqrt %padded : f32
    %normal = arith.mulf %value, %inverse : f32
    %scaled = arith.mulf %normal, %scale : f32
    %result = arith.addf %scaled, %offset : f32
    linalg.yield %result : f32
  } -> tensor<48x80xf32>
  return %out : tensor<48x80xf32>
}
