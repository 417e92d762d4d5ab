// The consumer reads at an unknown offset from an in-place recurrence.
// Nests: 2
func.func @symbolic_offset(%A: memref<20xf32>, %B: memref<9xf32>, %n: index, %m: index) {
  %half = arith.constant 0.5 : f32
  affine.for %i = 0 to 19 {
    %0 = affine.load %A[%i] : memref<20xf32>
    %1 = arith.mulf %0, %half : f32
    %2 = affine.load %A[%i + 1] : memref<20xf32>
    %3 = arith.addf %1, %2 : f32
    affine.store %3, %A[%i + 1] : memref<20xf32>
  }
  affine.for %i = 0 to 8 {
    %4 = affine.load %B[%i] : memref<9xf32>
    %5 = affine.load %A[%i + symbol(%n)] : memref<20xf32>
    %6 = arith.addf %4, %5 : f32
    affine.store %6, %B[%i + 1] : memref<9xf32>
  }
  return
}
