// The first nest has two jobs. Its running sum must be complete before the second nest starts, but its
// squares are needed only row by row.
func.func @two_jobs(%x: memref<64x256xf32>, %sums: memref<65x4xf32>, %y: memref<64x256xf32>) {
  %squares = memref.alloc() : memref<64x256xf32>
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 256 {
      %value = affine.load %x[%i, %j] : memref<64x256xf32>
      %square = arith.mulf %value, %value : f32
      affine.store %square, %squares[%i, %j] : memref<64x256xf32>
    }
    affine.for %j = 0 to 4 {
      %above = affine.load %sums[%i, %j] : memref<65x4xf32>
      %term = affine.load %x[%i, %j] : memref<64x256xf32>
      %sum = arith.addf %above, %term : f32
      affine.store %sum, %sums[%i + 1, %j] : memref<65x4xf32>
    }
  }
  affine.for %i = 0 to 64 {
    affine.for %j = 0 to 256 {
      %square = affine.load %squares[%i, %j] : memref<64x256xf32>
      %total = affine.load %sums[64, 0] : memref<65x4xf32>
      %share = arith.mulf %square, %total : f32
      affine.store %share, %y[%i, %j] : memref<64x256xf32>
    }
  }
  return
}
