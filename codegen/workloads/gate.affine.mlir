// A bias, a ReLU and a gate.
func.func @gate(%x: memref<${rows}x${columns}xf32>,
                %bias: memref<${columns}xf32>,
                %gate: memref<${rows}x${columns}xf32>,
                %out: memref<${rows}x${columns}xf32>) {
  %zero = arith.constant 0.0 : f32
  %biased = memref.alloc() : memref<${rows}x${columns}xf32>
  %active = memref.alloc() : memref<${rows}x${columns}xf32>
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %value = affine.load %x[%i, %j] : memref<${rows}x${columns}xf32>
      %offset = affine.load %bias[%j] : memref<${columns}xf32>
      %sum = arith.addf %value, %offset : f32
      affine.store %sum, %biased[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %value = affine.load %biased[%i, %j] : memref<${rows}x${columns}xf32>
      %relu = arith.maximumf %value, %zero : f32
      affine.store %relu, %active[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %value = affine.load %active[%i, %j] : memref<${rows}x${columns}xf32>
      %factor = affine.load %gate[%i, %j] : memref<${rows}x${columns}xf32>
      %gated = arith.mulf %value, %factor : f32
      affine.store %gated, %out[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  memref.dealloc %biased : memref<${rows}x${columns}xf32>
  memref.dealloc %active : memref<${rows}x${columns}xf32>
  return
}
