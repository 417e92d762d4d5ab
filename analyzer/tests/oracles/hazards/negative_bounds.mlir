// The loops start below zero and at different places.
// Nests: 1
func.func @negative_bounds(%A: memref<16xf32>, %B: memref<16xf32>) {
  %two = arith.constant 2.0 : f32
  %T = memref.alloc() : memref<16xf32>
  affine.for %i = -8 to 8 {
    %0 = affine.load %A[%i + 8] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i + 8] : memref<16xf32>
  }
  affine.for %i = 5 to 20 {
    %2 = affine.load %T[%i - 5] : memref<16xf32>
    %3 = affine.load %T[%i - 4] : memref<16xf32>
    %4 = arith.subf %2, %3 : f32
    affine.store %4, %B[%i - 5] : memref<16xf32>
  }
  return
}
