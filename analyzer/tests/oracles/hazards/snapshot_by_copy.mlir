// A copy between the nests saves values that the last nest overwrites.
// Nests: 1
func.func @snapshot_by_copy(%A: memref<16xf32>, %B: memref<16xf32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %A[%i] : memref<16xf32>
  }
  memref.copy %A, %B : memref<16xf32> to memref<16xf32>
  affine.for %i = 0 to 15 {
    %2 = affine.load %B[%i] : memref<16xf32>
    %3 = arith.addf %2, %one : f32
    affine.store %3, %A[%i + 1] : memref<16xf32>
  }
  return
}
