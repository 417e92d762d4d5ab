// The second stencil overwrites what the first still has to read.
// Nests: 1
func.func @ping_pong(%A: memref<18x14xf32>, %B: memref<18x14xf32>) {
  %half = arith.constant 0.5 : f32
  affine.for %i = 1 to 17 {
    affine.for %j = 1 to 13 {
      %0 = affine.load %A[%i - 1, %j] : memref<18x14xf32>
      %1 = affine.load %A[%i + 1, %j] : memref<18x14xf32>
      %2 = arith.addf %0, %1 : f32
      %3 = affine.load %A[%i, %j + 1] : memref<18x14xf32>
      %4 = arith.addf %2, %3 : f32
      %5 = arith.mulf %4, %half : f32
      affine.store %5, %B[%i, %j] : memref<18x14xf32>
    }
  }
  affine.for %i = 1 to 17 {
    affine.for %j = 1 to 13 {
      %6 = affine.load %B[%i - 1, %j] : memref<18x14xf32>
      %7 = affine.load %B[%i + 1, %j] : memref<18x14xf32>
      %8 = arith.addf %6, %7 : f32
      %9 = affine.load %B[%i, %j - 1] : memref<18x14xf32>
      %10 = arith.subf %8, %9 : f32
      %11 = arith.mulf %10, %half : f32
      affine.store %11, %A[%i, %j] : memref<18x14xf32>
    }
  }
  return
}
