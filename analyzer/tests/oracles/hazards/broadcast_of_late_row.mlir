// Every row of the consumer needs the whole vector, until its loops are interchanged.
// Nests: 1
func.func @broadcast_of_late_row(%V: memref<12xf32>, %A: memref<16x12xf32>) {
  %two = arith.constant 2.0 : f32
  affine.for %j = 0 to 12 {
    %0 = affine.load %V[%j] : memref<12xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %V[%j] : memref<12xf32>
  }
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 12 {
      %2 = affine.load %A[%i, %j] : memref<16x12xf32>
      %3 = affine.load %V[%j] : memref<12xf32>
      %4 = arith.addf %2, %3 : f32
      affine.store %4, %A[%i, %j] : memref<16x12xf32>
    }
  }
  return
}
