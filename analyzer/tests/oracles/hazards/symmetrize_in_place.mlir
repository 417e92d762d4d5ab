// The consumer reads an in-place result both straight and transposed, and feeds a recurrence.
// Nests: 2
func.func @symmetrize_in_place(%A: memref<12x12xf32>, %S: memref<f32>) {
  %two = arith.constant 2.0 : f32
  %half = arith.constant 0.5 : f32
  affine.for %i = 0 to 12 {
    affine.for %j = 0 to 12 {
      %0 = affine.load %A[%i, %j] : memref<12x12xf32>
      %1 = arith.mulf %0, %two : f32
      affine.store %1, %A[%i, %j] : memref<12x12xf32>
    }
  }
  affine.for %i = 0 to 12 {
    affine.for %j = 0 to 12 {
      %2 = affine.load %A[%i, %j] : memref<12x12xf32>
      %3 = affine.load %A[%j, %i] : memref<12x12xf32>
      %4 = arith.subf %2, %3 : f32
      %5 = affine.load %S[] : memref<f32>
      %6 = arith.addf %4, %5 : f32
      %7 = arith.mulf %6, %half : f32
      affine.store %7, %S[] : memref<f32>
    }
  }
  return
}
