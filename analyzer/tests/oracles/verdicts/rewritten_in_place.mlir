// The source writes each element several times, and no copy can stand in for the argument.
func.func @rewritten_in_place(%a: memref<64xf32>, %ring: memref<64xf32>, %out: memref<64xf32>) {
  affine.for %i = 0 to 40 {
    %value = affine.load %a[%i] : memref<64xf32>
    affine.store %value, %ring[%i mod 12] : memref<64xf32>
  }
  affine.for %i = 0 to 40 {
    %first = affine.load %ring[3] : memref<64xf32>
    %own = affine.load %ring[%i] : memref<64xf32>
    %sum = arith.addf %first, %own : f32
    affine.store %sum, %out[%i] : memref<64xf32>
  }
  return
}
