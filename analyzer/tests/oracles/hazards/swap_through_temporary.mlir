// Three nests swap two arrays, one of them shifted.
// Nests: 1
func.func @swap_through_temporary(%A: memref<17xf32>, %B: memref<16xf32>) {
  %T = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<17xf32>
    affine.store %0, %T[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    %1 = affine.load %B[%i] : memref<16xf32>
    affine.store %1, %A[%i + 1] : memref<17xf32>
  }
  affine.for %i = 0 to 16 {
    %2 = affine.load %T[%i] : memref<16xf32>
    affine.store %2, %B[%i] : memref<16xf32>
  }
  return
}
