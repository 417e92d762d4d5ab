// One nest writes the lower triangle, and the next mirrors it into the upper one.
// Nests: 1
func.func @triangles_meet(%A: memref<12x12xf32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  affine.for %i = 0 to 12 {
    affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {
      %0 = affine.load %A[%i, %j] : memref<12x12xf32>
      %1 = arith.mulf %0, %two : f32
      affine.store %1, %A[%i, %j] : memref<12x12xf32>
    }
  }
  affine.for %i = 0 to 12 {
    affine.for %j = affine_map<(d0) -> (d0 + 1)>(%i) to 12 {
      %2 = affine.load %A[%j, %i] : memref<12x12xf32>
      %3 = arith.addf %2, %one : f32
      affine.store %3, %A[%i, %j] : memref<12x12xf32>
    }
  }
  return
}
