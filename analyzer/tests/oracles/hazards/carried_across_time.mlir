// The consumer reads the cell that the previous time step left, so the temporary must stay whole.
// Nests: 1
func.func @carried_across_time(%A: memref<16xf32>, %B: memref<16xf32>) {
  %T = memref.alloc() : memref<16xf32>
  affine.for %t = 0 to 3 {
    affine.for %i = 0 to 16 {
      affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%t) {
        %0 = affine.load %B[%i] : memref<16xf32>
        %1 = affine.load %T[%i] : memref<16xf32>
        %2 = arith.addf %0, %1 : f32
        affine.store %2, %B[%i] : memref<16xf32>
      }
    }
    affine.for %i = 0 to 16 {
      %3 = affine.load %A[%i] : memref<16xf32>
      %4 = affine.load %B[%i] : memref<16xf32>
      %5 = arith.mulf %3, %4 : f32
      affine.store %5, %T[%i] : memref<16xf32>
    }
  }
  return
}
