// Each row divided by its root mean square, and weighted.
func.func @rms_norm(%x: memref<${rows}x${columns}xf32>,
                    %weight: memref<${columns}xf32>,
                    %out: memref<${rows}x${columns}xf32>) {
  %zero = arith.constant 0.0 : f32
  %count = arith.constant ${columns}.0 : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %squares = memref.alloc() : memref<${rows}x${columns}xf32>
  %totals = memref.alloc() : memref<${rows}xf32>
  %scales = memref.alloc() : memref<${rows}xf32>
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %value = affine.load %x[%i, %j] : memref<${rows}x${columns}xf32>
      %square = arith.mulf %value, %value : f32
      affine.store %square, %squares[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.store %zero, %totals[%i] : memref<${rows}xf32>
    affine.for %j = 0 to ${columns} {
      %old = affine.load %totals[%i] : memref<${rows}xf32>
      %value = affine.load %squares[%i, %j] : memref<${rows}x${columns}xf32>
      %new = arith.addf %old, %value : f32
      affine.store %new, %totals[%i] : memref<${rows}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    %total = affine.load %totals[%i] : memref<${rows}xf32>
    %mean = arith.divf %total, %count : f32
    %padded = arith.addf %mean, %epsilon : f32
    %scale = math.rsqrt %padded : f32
    affine.store %scale, %scales[%i] : memref<${rows}xf32>
  }
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %value = affine.load %x[%i, %j] : memref<${rows}x${columns}xf32>
      %scale = affine.load %scales[%i] : memref<${rows}xf32>
      %factor = affine.load %weight[%j] : memref<${columns}xf32>
      %unit = arith.mulf %value, %scale : f32
      %weighted = arith.mulf %unit, %factor : f32
      affine.store %weighted, %out[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  memref.dealloc %squares : memref<${rows}x${columns}xf32>
  memref.dealloc %totals : memref<${rows}xf32>
  memref.dealloc %scales : memref<${rows}xf32>
  return
}
