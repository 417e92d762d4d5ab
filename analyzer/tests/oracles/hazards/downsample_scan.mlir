// The producer is a live-out recurrence that must advance twice as fast as the consumer.
// Nests: 1
func.func @downsample_scan(%A: memref<33xf32>, %B: memref<16xf32>) {
  %half = arith.constant 0.5 : f32
  affine.for %i = 0 to 32 {
    %0 = affine.load %A[%i] : memref<33xf32>
    %1 = arith.mulf %0, %half : f32
    %2 = affine.load %A[%i + 1] : memref<33xf32>
    %3 = arith.addf %1, %2 : f32
    affine.store %3, %A[%i + 1] : memref<33xf32>
  }
  affine.for %i = 0 to 16 {
    %4 = affine.load %A[%i * 2] : memref<33xf32>
    %5 = affine.load %A[%i * 2 + 1] : memref<33xf32>
    %6 = arith.subf %4, %5 : f32
    affine.store %6, %B[%i] : memref<16xf32>
  }
  return
}
