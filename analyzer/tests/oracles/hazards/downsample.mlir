// The consumer reads two cells of the producer in each iteration.
// Nests: 1
func.func @downsample(%A: memref<32xf32>, %B: memref<16xf32>) {
  %two = arith.constant 2.0 : f32
  %T = memref.alloc() : memref<32xf32>
  affine.for %i = 0 to 32 {
    %0 = affine.load %A[%i] : memref<32xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i] : memref<32xf32>
  }
  affine.for %i = 0 to 16 {
    %2 = affine.load %T[%i * 2] : memref<32xf32>
    %3 = affine.load %T[%i * 2 + 1] : memref<32xf32>
    %4 = arith.subf %2, %3 : f32
    affine.store %4, %B[%i] : memref<16xf32>
  }
  return
}
