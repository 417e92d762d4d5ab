// Four products in a row. Each intermediate is dead once the next is made.
!t = tensor<40x40xf32>
func.func @layers(%x: !t, %w: !t) -> !t {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !t
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !t) -> !t
  %1 = linalg.matmul ins(%x, %w : !t, !t) outs(%zeros : !t) -> !t
  %2 = linalg.matmul ins(%1, %1 : !t, !t) outs(%zeros : !t) -> !t
  %3 = linalg.matmul ins(%2, %2 : !t, !t) outs(%zeros : !t) -> !t
  %4 = linalg.matmul ins(%3, %3 : !t, !t) outs(%zeros : !t) -> !t
  return %4 : !t
}
