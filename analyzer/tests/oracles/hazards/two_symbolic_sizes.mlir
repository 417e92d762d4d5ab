// The nests run to different unknown sizes, either of which may be the larger, or zero.
// Nests: 1
func.func @two_symbolic_sizes(%A: memref<16xf32>, %B: memref<16xf32>, %n: index, %m: index) {
  %two = arith.constant 2.0 : f32
  affine.for %i = 0 to %n {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %A[%i] : memref<16xf32>
  }
  affine.for %i = 0 to %m {
    %2 = affine.load %A[%i + 1] : memref<16xf32>
    %3 = affine.load %A[%i] : memref<16xf32>
    %4 = arith.addf %2, %3 : f32
    affine.store %4, %B[%i] : memref<16xf32>
  }
  return
}
