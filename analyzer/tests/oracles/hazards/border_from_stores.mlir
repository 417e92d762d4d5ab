// Stores outside any loop supply the border, one before and one after the producer.
// Nests: 1
func.func @border_from_stores(%A: memref<16xf32>, %B: memref<16xf32>) {
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %half = arith.constant 0.5 : f32
  %T = memref.alloc() : memref<18xf32>
  affine.store %one, %T[0] : memref<18xf32>
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i + 1] : memref<18xf32>
  }
  affine.store %half, %T[17] : memref<18xf32>
  affine.for %i = 0 to 16 {
    %2 = affine.load %T[%i] : memref<18xf32>
    %3 = affine.load %T[%i + 1] : memref<18xf32>
    %4 = arith.addf %2, %3 : f32
    %5 = affine.load %T[%i + 2] : memref<18xf32>
    %6 = arith.subf %4, %5 : f32
    affine.store %6, %B[%i] : memref<16xf32>
  }
  return
}
