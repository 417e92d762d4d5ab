// The first and last nests fit each other, but the total between them needs all of the first.
// Nests: 2
func.func @cycle_through_total(%A: memref<16xf32>, %B: memref<16xf32>) {
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  %T = memref.alloc() : memref<16xf32>
  %S = memref.alloc() : memref<f32>
  affine.store %zero, %S[] : memref<f32>
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    %2 = affine.load %S[] : memref<f32>
    %3 = affine.load %T[%i] : memref<16xf32>
    %4 = arith.addf %2, %3 : f32
    affine.store %4, %S[] : memref<f32>
  }
  affine.for %i = 0 to 16 {
    %5 = affine.load %T[%i] : memref<16xf32>
    %6 = affine.load %S[] : memref<f32>
    %7 = arith.divf %5, %6 : f32
    affine.store %7, %B[%i] : memref<16xf32>
  }
  return
}
