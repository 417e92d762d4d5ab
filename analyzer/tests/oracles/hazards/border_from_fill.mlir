// The fill supplies the border that the middle nest leaves, and the stencil reads both.
// Nests: 1
func.func @border_from_fill(%A: memref<16xf32>, %B: memref<16xf32>) {
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  %T = memref.alloc() : memref<18xf32>
  affine.for %i = 0 to 18 {
    affine.store %zero, %T[%i] : memref<18xf32>
  }
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i + 1] : memref<18xf32>
  }
  affine.for %i = 0 to 16 {
    %2 = affine.load %T[%i] : memref<18xf32>
    %3 = affine.load %T[%i + 1] : memref<18xf32>
    %4 = arith.addf %2, %3 : f32
    %5 = affine.load %T[%i + 2] : memref<18xf32>
    %6 = arith.subf %4, %5 : f32
    affine.store %6, %B[%i] : memref<16xf32>
  }
  return
}
