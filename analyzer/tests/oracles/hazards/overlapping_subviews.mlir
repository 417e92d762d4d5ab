// Two views of one argument overlap by half.
// Nests: 1
func.func @overlapping_subviews(%A: memref<24xf32>, %B: memref<16xf32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  %U = memref.subview %A[0] [16] [1] : memref<24xf32> to memref<16xf32, strided<[1]>>
  %V = memref.subview %A[8] [16] [1] : memref<24xf32> to memref<16xf32, strided<[1], offset: 8>>
  affine.for %i = 0 to 16 {
    %0 = affine.load %U[%i] : memref<16xf32, strided<[1]>>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %U[%i] : memref<16xf32, strided<[1]>>
  }
  affine.for %i = 0 to 16 {
    %2 = affine.load %V[%i] : memref<16xf32, strided<[1], offset: 8>>
    %3 = arith.addf %2, %one : f32
    affine.store %3, %B[%i] : memref<16xf32>
  }
  return
}
