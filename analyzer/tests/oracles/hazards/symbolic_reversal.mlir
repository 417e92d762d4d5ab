// The consumer reads a recurrence backwards from an unknown size.
// Nests: 1
func.func @symbolic_reversal(%A: memref<16xf32>, %B: memref<16xf32>, %n: index, %m: index) {
  %half = arith.constant 0.5 : f32
  %two = arith.constant 2.0 : f32
  affine.for %i = 0 to %n {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %half : f32
    %2 = affine.load %A[%i + 1] : memref<16xf32>
    %3 = arith.addf %1, %2 : f32
    affine.store %3, %A[%i + 1] : memref<16xf32>
  }
  affine.for %i = 0 to %n {
    %4 = affine.load %A[symbol(%n) - %i] : memref<16xf32>
    %5 = arith.mulf %4, %two : f32
    affine.store %5, %B[%i] : memref<16xf32>
  }
  return
}
