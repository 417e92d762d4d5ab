// The live-out producer walks with one loop what the consumer walks with two.
// Nests: 1
func.func @flattened_live_producer(%A: memref<192xf32>, %B: memref<16x12xf32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  affine.for %i = 0 to 192 {
    %0 = affine.load %A[%i] : memref<192xf32>
    %1 = arith.mulf %0, %two : f32
    affine.store %1, %A[%i] : memref<192xf32>
  }
  affine.for %i = 0 to 16 {
    affine.for %j = 0 to 12 {
      %2 = affine.load %A[%i * 12 + %j] : memref<192xf32>
      %3 = arith.addf %2, %one : f32
      affine.store %3, %B[%i, %j] : memref<16x12xf32>
    }
  }
  return
}
