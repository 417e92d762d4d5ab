// Both nests add into one cell, and the order of a float sum matters.
// Nests: 2
func.func @shared_accumulator(%A: memref<16xf32>, %B: memref<16xf32>, %S: memref<f32>) {
  affine.for %i = 0 to 16 {
    %0 = affine.load %S[] : memref<f32>
    %1 = affine.load %A[%i] : memref<16xf32>
    %2 = arith.addf %0, %1 : f32
    affine.store %2, %S[] : memref<f32>
  }
  affine.for %i = 0 to 16 {
    %3 = affine.load %S[] : memref<f32>
    %4 = affine.load %B[%i] : memref<16xf32>
    %5 = arith.addf %3, %4 : f32
    affine.store %5, %S[] : memref<f32>
  }
  return
}
