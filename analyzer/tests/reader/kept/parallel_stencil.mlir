// A shift would fuse these, and make the loop sequential.
func.func @parallel_stencil(%x: memref<4098xf32>, %t: memref<4098xf32>, %y: memref<4096xf32>) {
  scf.forall (%i) in (4098) {
    %v = memref.load %x[%i] : memref<4098xf32>
    %s = arith.mulf %v, %v : f32
    memref.store %s, %t[%i] : memref<4098xf32>
  }
  affine.parallel (%i) = (0) to (4096) {
    %a = affine.load %t[%i] : memref<4098xf32>
    %b = affine.load %t[%i + 2] : memref<4098xf32>
    %s = arith.addf %a, %b : f32
    affine.store %s, %y[%i] : memref<4096xf32>
  }
  return
}
