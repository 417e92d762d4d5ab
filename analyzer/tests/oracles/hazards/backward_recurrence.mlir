// The producer is a recurrence that runs backwards, so the consumer must turn round.
// Nests: 1
func.func @backward_recurrence(%A: memref<16xf32>, %B: memref<16xf32>) {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %two = arith.constant 2.0 : f32
  %T = memref.alloc() : memref<17xf32>
  affine.store %zero, %T[16] : memref<17xf32>
  affine.for %i = 0 to 16 {
    %0 = affine.load %T[16 - %i] : memref<17xf32>
    %1 = arith.mulf %0, %half : f32
    %2 = affine.load %A[15 - %i] : memref<16xf32>
    %3 = arith.addf %1, %2 : f32
    affine.store %3, %T[15 - %i] : memref<17xf32>
  }
  affine.for %i = 0 to 16 {
    %4 = affine.load %T[%i] : memref<17xf32>
    %5 = arith.mulf %4, %two : f32
    affine.store %5, %B[%i] : memref<16xf32>
  }
  return
}
