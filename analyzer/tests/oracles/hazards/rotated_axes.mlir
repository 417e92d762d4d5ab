// The consumer visits the three axes of an in-place result in another order.
// Nests: 1
func.func @rotated_axes(%A: memref<4x5x6xf32>, %B: memref<6x4x5xf32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 5 {
      affine.for %k = 0 to 6 {
        %0 = affine.load %A[%i, %j, %k] : memref<4x5x6xf32>
        %1 = arith.mulf %0, %two : f32
        affine.store %1, %A[%i, %j, %k] : memref<4x5x6xf32>
      }
    }
  }
  affine.for %k = 0 to 6 {
    affine.for %i = 0 to 4 {
      affine.for %j = 0 to 5 {
        %2 = affine.load %A[%i, %j, %k] : memref<4x5x6xf32>
        %3 = arith.addf %2, %one : f32
        affine.store %3, %B[%k, %i, %j] : memref<6x4x5xf32>
      }
    }
  }
  return
}
