// The consumer reads each cell twice, and the producer cannot be repeated.
// Nests: 1
func.func @upsample_in_place(%A: memref<16xf32>, %B: memref<32xf32>) {
  %two = arith.constant 2.0 : f32
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %A[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 32 {
    %2 = affine.load %A[%i floordiv 2] : memref<16xf32>
    %3 = affine.load %B[%i] : memref<32xf32>
    %4 = arith.addf %2, %3 : f32
    affine.store %4, %B[%i] : memref<32xf32>
  }
  return
}
