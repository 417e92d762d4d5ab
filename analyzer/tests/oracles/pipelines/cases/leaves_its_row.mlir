// Each vector runs on into the next row.
// Warns: read of %a is out of bounds
func.func @f(%a: memref<4x6xf32>, %o: memref<3x8xf32>) {
  affine.for %i = 0 to 3 {
    %v = affine.vector_load %a[%i, 0] : memref<4x6xf32>, vector<8xf32>
    affine.vector_store %v, %o[%i, 0] : memref<3x8xf32>, vector<8xf32>
  }
  return
}
