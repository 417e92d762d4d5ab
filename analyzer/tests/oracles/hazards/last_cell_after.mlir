// A load after both nests needs one early cell of the temporary.
// Nests: 1
func.func @last_cell_after(%A: memref<16xf32>, %B: memref<16xf32>, %C: memref<f32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  %T = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i] : memref<16xf32>
  }
  affine.for %i = 0 to 16 {
    %2 = affine.load %T[%i] : memref<16xf32>
    %3 = arith.addf %2, %one : f32
    affine.store %3, %B[%i] : memref<16xf32>
  }
  %4 = affine.load %T[3] : memref<16xf32>
  affine.store %4, %C[] : memref<f32>
  return
}
