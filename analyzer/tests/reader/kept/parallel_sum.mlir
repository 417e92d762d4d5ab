// A parallel loop feeds a parallel reduction.
func.func @sum_of_squares(%x: memref<64x512xf32>) -> f32 {
  %t = memref.alloc() : memref<64x512xf32>
  affine.parallel (%i, %j) = (0, 0) to (64, 512) {
    %v = affine.load %x[%i, %j] : memref<64x512xf32>
    %s = arith.mulf %v, %v fastmath<fast> : f32
    affine.store %s, %t[%i, %j] : memref<64x512xf32>
  }
  %sum = affine.parallel (%i, %j) = (0, 0) to (64, 512) reduce ("addf") -> f32 {
    %v = affine.load %t[%i, %j] : memref<64x512xf32>
    affine.yield %v : f32
  }
  memref.dealloc %t : memref<64x512xf32>
  return %sum : f32
}
