// The consumer reads the temporary through a transposing view.
// Nests: 1
func.func @transposed_view(%A: memref<16x12xf32>, %B: memref<12x16xf32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  %T = memref.alloc() : memref<16x12xf32>
  %V = memref.transpose %T (d0, d1) -> (d1, d0) : memref<16x12xf32> to memref<12x16xf32, strided<[1, 12]>>
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 12 {
      %0 = affine.load %A[%i, %j] : memref<16x12xf32>
      %1 = arith.mulf %0, %two : f32
      affine.store %1, %T[%i, %j] : memref<16x12xf32>
    }
  }
  affine.for %j = 0 to 12 {
    affine.for %i = 0 to 16 {
      %2 = affine.load %V[%j, %i] : memref<12x16xf32, strided<[1, 12]>>
      %3 = arith.addf %2, %one : f32
      affine.store %3, %B[%j, %i] : memref<12x16xf32>
    }
  }
  return
}
