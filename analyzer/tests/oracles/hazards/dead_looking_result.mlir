// The temporary is returned, so the cells that the consumer skips must still be written.
// Nests: 1
func.func @dead_looking_result(%A: memref<16x12xf32>, %B: memref<12xf32>) -> memref<16x12xf32> {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  %T = memref.alloc() : memref<16x12xf32>
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 12 {
      %0 = affine.load %A[%i, %j] : memref<16x12xf32>
      %1 = arith.mulf %0, %two : f32
      affine.store %1, %T[%i, %j] : memref<16x12xf32>
    }
  }
  affine.for %j = 0 to 12 {
    %2 = affine.load %T[%j, %j] : memref<16x12xf32>
    %3 = arith.addf %2, %one : f32
    affine.store %3, %B[%j] : memref<12xf32>
  }
  return %T : memref<16x12xf32>
}
