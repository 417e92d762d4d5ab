// Three elementwise passes become one loop, and both temporaries become scalars.
// out = max(x + bias, 0) * gate. Each pass needs only the element that the one before has just written.
func.func @pointwise(%x: memref<4096xf32>, %bias: memref<4096xf32>, %gate: memref<4096xf32>, %out: memref<4096xf32>) {
  %zero = arith.constant 0.0 : f32
  %biased = memref.alloc() : memref<4096xf32>
  %active = memref.alloc() : memref<4096xf32>
  affine.for %i = 0 to 4096 {
    %a = affine.load %x[%i] : memref<4096xf32>
    %b = affine.load %bias[%i] : memref<4096xf32>
    %sum = arith.addf %a, %b : f32
    affine.store %sum, %biased[%i] : memref<4096xf32>
  }
  affine.for %i = 0 to 4096 {
    %a = affine.load %biased[%i] : memref<4096xf32>
    %relu = arith.maximumf %a, %zero : f32
    affine.store %relu, %active[%i] : memref<4096xf32>
  }
  affine.for %i = 0 to 4096 {
    %a = affine.load %active[%i] : memref<4096xf32>
    %g = affine.load %gate[%i] : memref<4096xf32>
    %gated = arith.mulf %a, %g : f32
    affine.store %gated, %out[%i] : memref<4096xf32>
  }
  memref.dealloc %biased : memref<4096xf32>
  memref.dealloc %active : memref<4096xf32>
  return
}
