// Each iteration of a strided loop has scratch of its own length, and reads it backwards.
// Nests: 1
func.func @growing_scratch(%A: memref<16xf32>, %B: memref<16x16xf32>, %C: memref<16xf32>) {
  affine.for %i = 3 to 16 step 4 {
    %row = memref.alloc(%i) : memref<?xf32>
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
      %0 = affine.load %A[%j] : memref<16xf32>
      affine.store %0, %row[%j] : memref<?xf32>
    }
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
      %1 = affine.load %row[%i - %j - 1] : memref<?xf32>
      %2 = affine.load %row[%j] : memref<?xf32>
      %3 = arith.subf %1, %2 : f32
      affine.store %3, %B[%i, %j] : memref<16x16xf32>
    }
    memref.dealloc %row : memref<?xf32>
  }
  affine.for %i = 3 to 16 step 4 {
    %4 = affine.load %B[%i, 1] : memref<16x16xf32>
    affine.store %4, %C[%i] : memref<16xf32>
  }
  return
}
