// The row sum must be stored even when the inner loop runs no iteration.
// Nests: 1
func.func @empty_inner_loop(%A: memref<16x12xf32>, %B: memref<16xf32>, %n: index, %m: index) {
  %one = arith.constant 1.0 : f32
  %half = arith.constant 0.5 : f32
  %S = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    affine.store %one, %S[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to %m {
      %0 = affine.load %S[%i] : memref<16xf32>
      %1 = affine.load %A[%i, %j] : memref<16x12xf32>
      %2 = arith.addf %0, %1 : f32
      affine.store %2, %S[%i] : memref<16xf32>
    }
  }
  affine.for %i = 0 to 16 {
    %3 = affine.load %S[%i] : memref<16xf32>
    %4 = arith.mulf %3, %half : f32
    affine.store %4, %B[%i] : memref<16xf32>
  }
  return
}
