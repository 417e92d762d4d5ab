// The first consumer iteration wraps round to the last cell of an in-place recurrence.
// Nests: 2
func.func @periodic_stencil(%A: memref<17xf32>, %B: memref<17xf32>) {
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
    %5 = affine.load %A[(%i + 15) mod 16 + 1] : memref<17xf32>
    %6 = arith.addf %4, %5 : f32
    %7 = affine.load %A[%i + 1] : memref<17xf32>
    %8 = arith.subf %6, %7 : f32
    affine.store %8, %B[%i + 1] : memref<17xf32>
  }
  return
}
