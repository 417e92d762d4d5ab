// Two loops that must not fuse: the second divides by a sum that the first completes only in its last iteration.
// No shift, interchange, reversal or recomputation changes that.
func.func @must_not_fuse(%x: memref<64xf32>, %total: memref<f32>, %out: memref<64xf32>) {
  affine.for %i = 0 to 64 {
    %so_far = affine.load %total[] : memref<f32>
    %value = affine.load %x[%i] : memref<64xf32>
    %square = arith.mulf %value, %value : f32
    %sum = arith.addf %so_far, %square : f32
    affine.store %sum, %total[] : memref<f32>
  }
  affine.for %i = 0 to 64 {
    %value = affine.load %x[%i] : memref<64xf32>
    %sum = affine.load %total[] : memref<f32>
    %share = arith.divf %value, %sum : f32
    affine.store %share, %out[%i] : memref<64xf32>
  }
  return
}
