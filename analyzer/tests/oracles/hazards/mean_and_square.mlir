// Two sums over one input fuse as siblings.
// Nests: 1
func.func @mean_and_square(%A: memref<16x12xf32>, %S: memref<16xf32>, %Q: memref<16xf32>) {
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 12 {
      %0 = affine.load %S[%i] : memref<16xf32>
      %1 = affine.load %A[%i, %j] : memref<16x12xf32>
      %2 = arith.addf %0, %1 : f32
      affine.store %2, %S[%i] : memref<16xf32>
    }
  }
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 12 {
      %3 = affine.load %A[%i, %j] : memref<16x12xf32>
      %4 = affine.load %A[%i, %j] : memref<16x12xf32>
      %5 = arith.mulf %3, %4 : f32
      %6 = affine.load %Q[%i] : memref<16xf32>
      %7 = arith.addf %5, %6 : f32
      affine.store %7, %Q[%i] : memref<16xf32>
    }
  }
  return
}
