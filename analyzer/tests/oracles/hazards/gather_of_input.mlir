// The gather reads only an input, so it does not stand in the way.
// Nests: 1
func.func @gather_of_input(%P: memref<16xi32>, %A: memref<16xf32>, %B: memref<16xf32>) {
  %T = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    %p = affine.load %P[%i] : memref<16xi32>
    %at = arith.index_cast %p : i32 to index
    %a = memref.load %A[%at] : memref<16xf32>
    affine.store %a, %T[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 15 {
    %0 = affine.load %T[%i + 1] : memref<16xf32>
    %1 = affine.load %T[%i] : memref<16xf32>
    %2 = arith.subf %0, %1 : f32
    affine.store %2, %B[%i] : memref<16xf32>
  }
  return
}
