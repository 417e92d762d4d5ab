// The producer stores at positions that are known only at run time.
// Nests: 2
func.func @scatter_producer(%P: memref<16xi32>, %A: memref<16xf32>, %X: memref<16xf32>, %B: memref<16xf32>) {
  %two = arith.constant 2.0 : f32
  affine.for %i = 0 to 16 {
    %p = affine.load %P[%i] : memref<16xi32>
    %at = arith.index_cast %p : i32 to index
    %a = affine.load %A[%i] : memref<16xf32>
    memref.store %a, %X[%at] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    %0 = affine.load %X[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %B[%i] : memref<16xf32>
  }
  return
}
