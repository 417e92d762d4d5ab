// A window of two rows and two columns pools an in-place result.
// Nests: 1
func.func @pooled_rows(%A: memref<16x12xf32>, %B: memref<8x6xf32>) {
  %one = arith.constant 1.0 : f32
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 12 {
      %0 = affine.load %A[%i, %j] : memref<16x12xf32>
      %1 = arith.maximumf %0, %one : f32
      affine.store %1, %A[%i, %j] : memref<16x12xf32>
    }
  }
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 6 {
      affine.for %ii = 0 to 2 {
        affine.for %jj = 0 to 2 {
          %2 = affine.load %A[%i * 2 + %ii, %j * 2 + %jj] : memref<16x12xf32>
          %3 = affine.load %B[%i, %j] : memref<8x6xf32>
          %4 = arith.addf %2, %3 : f32
          affine.store %4, %B[%i, %j] : memref<8x6xf32>
        }
      }
    }
  }
  return
}
