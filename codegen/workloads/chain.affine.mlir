// Three passes over one long vector.
!row = memref<${columns}xf32>
func.func @chain(%x: !row, %out: !row) {
  %zero = arith.constant 0.0 : f32
  %half = arith.constant 0.5 : f32
  %scaled = memref.alloc() : !row
  %shifted = memref.alloc() : !row
  affine.for %i = 0 to ${columns} {
    %value = affine.load %x[%i] : !row
    %product = arith.mulf %value, %half : f32
    affine.store %product, %scaled[%i] : !row
  }
  affine.for %i = 0 to ${columns} {
    %value = affine.load %scaled[%i] : !row
    %sum = arith.addf %value, %half : f32
    affine.store %sum, %shifted[%i] : !row
  }
  affine.for %i = 0 to ${columns} {
    %value = affine.load %shifted[%i] : !row
    %relu = arith.maximumf %value, %zero : f32
    affine.store %relu, %out[%i] : !row
  }
  memref.dealloc %scaled : !row
  memref.dealloc %shifted : !row
  return
}
