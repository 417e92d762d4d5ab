// The call between the nests touches another buffer.
// Nests: 1
func.func @harmless_call(%A: memref<16xf32>, %B: memref<16xf32>, %C: memref<4xf32>) {
  %two = arith.constant 2.0 : f32
  %T = memref.alloc() : memref<16xf32>
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %T[%i] : memref<16xf32>
  }
  func.call @negate_first(%C) : (memref<4xf32>) -> ()
  affine.for %i = 0 to 16 {
    %2 = affine.load %T[%i] : memref<16xf32>
    %3 = affine.load %C[0] : memref<4xf32>
    %4 = arith.addf %2, %3 : f32
    affine.store %4, %B[%i] : memref<16xf32>
  }
  return
}

func.func private @negate_first(%X: memref<4xf32>) {
  %0 = affine.load %X[0] : memref<4xf32>
  %1 = arith.negf %0 : f32
  affine.store %1, %X[0] : memref<4xf32>
  return
}
