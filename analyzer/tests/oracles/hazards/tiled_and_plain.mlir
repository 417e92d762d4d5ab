// Only the in-place producer is tiled.
// Nests: 1
func.func @tiled_and_plain(%A: memref<30xf32>, %B: memref<30xf32>) {
  %two = arith.constant 2.0 : f32
  %one = arith.constant 1.0 : f32
  affine.for %ii = 0 to 30 step 8 {
    affine.for %i = affine_map<(d0) -> (d0)>(%ii) to min affine_map<(d0) -> (d0 + 8, 30)>(%ii) {
      %0 = affine.load %A[%i] : memref<30xf32>
      %1 = arith.mulf %0, %two : f32
      affine.store %1, %A[%i] : memref<30xf32>
    }
  }
  affine.for %i = 0 to 30 {
    %2 = affine.load %A[%i] : memref<30xf32>
    %3 = arith.addf %2, %one : f32
    affine.store %3, %B[%i] : memref<30xf32>
  }
  return
}
