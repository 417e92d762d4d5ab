// Sibling sums run along different axes, and each must keep its order.
// Nests: 1
func.func @row_and_column_sums(%A: memref<16x12xf32>, %R: memref<16xf32>, %C: memref<12xf32>) {
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 12 {
      %0 = affine.load %R[%i] : memref<16xf32>
      %1 = affine.load %A[%i, %j] : memref<16x12xf32>
      %2 = arith.addf %0, %1 : f32
      affine.store %2, %R[%i] : memref<16xf32>
    }
  }
  affine.for %j = 0 to 12 {
    affine.for %i = 0 to 16 {
      %3 = affine.load %C[%j] : memref<12xf32>
      %4 = affine.load %A[%i, %j] : memref<16x12xf32>
      %5 = arith.addf %3, %4 : f32
      affine.store %5, %C[%j] : memref<12xf32>
    }
  }
  return
}
