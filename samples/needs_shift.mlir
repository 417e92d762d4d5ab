// Two loops that fuse only after a repair: the second reads one element ahead of the first.
// The first works in place, so it cannot run twice. The second has to run one iteration behind it.
func.func @needs_shift(%x: memref<33xf32>, %steps: memref<32xf32>) {
  affine.for %i = 0 to 33 {
    %value = affine.load %x[%i] : memref<33xf32>
    %square = arith.mulf %value, %value : f32
    affine.store %square, %x[%i] : memref<33xf32>
  }
  affine.for %i = 0 to 32 {
    %here = affine.load %x[%i] : memref<33xf32>
    %next = affine.load %x[%i + 1] : memref<33xf32>
    %step = arith.subf %next, %here : f32
    affine.store %step, %steps[%i] : memref<32xf32>
  }
  return
}
