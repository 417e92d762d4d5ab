// Both nests are recurrences, and the second starts where the first ends.
// Nests: 2
func.func @opposed_recurrences(%A: memref<17xf32>, %B: memref<17xf32>) {
  %half = arith.constant 0.5 : f32
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<17xf32>
    %1 = arith.mulf %0, %half : f32
    %2 = affine.load %A[%i + 1] : memref<17xf32>
    %3 = arith.addf %1, %2 : f32
    affine.store %3, %A[%i + 1] : memref<17xf32>
  }
  affine.for %i = 0 to 16 {
    %4 = affine.load %B[%i] : memref<17xf32>
    %5 = arith.mulf %4, %half : f32
    %6 = affine.load %A[16 - %i] : memref<17xf32>
    %7 = arith.addf %5, %6 : f32
    affine.store %7, %B[%i + 1] : memref<17xf32>
  }
  return
}
