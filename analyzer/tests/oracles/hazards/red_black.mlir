// Two strided sweeps update one array, each from the other's cells.
// Nests: 1
func.func @red_black(%A: memref<34xf32>) {
  %half = arith.constant 0.5 : f32
  affine.for %i = 1 to 33 step 2 {
    %0 = affine.load %A[%i - 1] : memref<34xf32>
    %1 = affine.load %A[%i + 1] : memref<34xf32>
    %2 = arith.addf %0, %1 : f32
    %3 = arith.mulf %2, %half : f32
    affine.store %3, %A[%i] : memref<34xf32>
  }
  affine.for %i = 2 to 33 step 2 {
    %4 = affine.load %A[%i - 1] : memref<34xf32>
    %5 = affine.load %A[%i + 1] : memref<34xf32>
    %6 = arith.addf %4, %5 : f32
    %7 = arith.mulf %6, %half : f32
    affine.store %7, %A[%i] : memref<34xf32>
  }
  return
}
