// One temporary serves two stages, with different offsets.
// Nests: 1
func.func @reused_temporary(%A: memref<17xf32>, %B: memref<16xf32>, %C: memref<16xf32>) {
  %two = arith.constant 2.0 : f32
  %half = arith.constant 0.5 : f32
  %T = memref.alloc() : memref<17xf32>
  affine.for %i = 0 to 17 {
    %0 = affine.load %A[%i] : memref<17xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i] : memref<17xf32>
  }
  affine.for %i = 0 to 16 {
    %2 = affine.load %T[%i + 1] : memref<17xf32>
    %3 = affine.load %T[%i] : memref<17xf32>
    %4 = arith.subf %2, %3 : f32
    affine.store %4, %B[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    %5 = affine.load %B[%i] : memref<16xf32>
    %6 = arith.mulf %5, %half : f32
    affine.store %6, %T[%i] : memref<17xf32>
  }
  affine.for %i = 1 to 16 {
    %7 = affine.load %T[%i - 1] : memref<17xf32>
    %8 = affine.load %T[%i + 1] : memref<17xf32>
    %9 = arith.addf %7, %8 : f32
    affine.store %9, %C[%i] : memref<16xf32>
  }
  return
}
