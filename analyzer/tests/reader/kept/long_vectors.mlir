// Tiles of more lanes than are read one by one.
func.func @long_vectors(%x: memref<64x256xf32>, %y: memref<64x256xf32>, %s: f32) {
  %pad = arith.constant 0.0 : f32
  %scale = vector.broadcast %s : f32 to vector<4x32xf32>
  %t = memref.alloc() : memref<64x256xf32>
  affine.for %i = 0 to 64 step 4 {
    affine.for %j = 0 to 256 step 32 {
      %a = vector.transfer_read %x[%i, %j], %pad : memref<64x256xf32>, vector<4x32xf32>
      %b = arith.mulf %a, %scale : vector<4x32xf32>
      vector.transfer_write %b, %t[%i, %j] : vector<4x32xf32>, memref<64x256xf32>
    }
  }
  affine.for %i = 0 to 64 step 4 {
    affine.for %j = 0 to 256 step 32 {
      %a = vector.transfer_read %t[%i, %j], %pad : memref<64x256xf32>, vector<4x32xf32>
      %b = arith.addf %a, %a : vector<4x32xf32>
      vector.transfer_write %b, %y[%i, %j] : vector<4x32xf32>, memref<64x256xf32>
    }
  }
  memref.dealloc %t : memref<64x256xf32>
  return
}
