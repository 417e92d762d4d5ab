// The producer adds into three neighbouring cells, so a cell is final two iterations late.
// Nests: 1
func.func @convolution_by_scatter(%A: memref<16xf32>, %W: memref<3xf32>, %B: memref<18xf32>) {
  %zero = arith.constant 0.0 : f32
  %T = memref.alloc() : memref<18xf32>
  affine.for %i = 0 to 18 {
    affine.store %zero, %T[%i] : memref<18xf32>
  }
  affine.for %i = 0 to 16 {
    affine.for %k = 0 to 3 {
      %0 = affine.load %A[%i] : memref<16xf32>
      %1 = affine.load %W[%k] : memref<3xf32>
      %2 = arith.mulf %0, %1 : f32
      %3 = affine.load %T[%i + %k] : memref<18xf32>
      %4 = arith.addf %2, %3 : f32
      affine.store %4, %T[%i + %k] : memref<18xf32>
    }
  }
  affine.for %i = 0 to 18 {
    %5 = affine.load %T[%i] : memref<18xf32>
    %6 = arith.maximumf %5, %zero : f32
    affine.store %6, %B[%i] : memref<18xf32>
  }
  return
}
