// The softmax of each row.
func.func @softmax(%x: memref<${rows}x${columns}xf32>,
                   %out: memref<${rows}x${columns}xf32>) {
  %lowest = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %peaks = memref.alloc() : memref<${rows}xf32>
  %powers = memref.alloc() : memref<${rows}x${columns}xf32>
  %totals = memref.alloc() : memref<${rows}xf32>
  affine.for %i = 0 to ${rows} {
    affine.store %lowest, %peaks[%i] : memref<${rows}xf32>
    affine.for %j = 0 to ${columns} {
      %old = affine.load %peaks[%i] : memref<${rows}xf32>
      %value = affine.load %x[%i, %j] : memref<${rows}x${columns}xf32>
      %new = arith.maximumf %old, %value : f32
      affine.store %new, %peaks[%i] : memref<${rows}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %value = affine.load %x[%i, %j] : memref<${rows}x${columns}xf32>
      %peak = affine.load %peaks[%i] : memref<${rows}xf32>
      %shifted = arith.subf %value, %peak : f32
      %power = math.exp %shifted : f32
      affine.store %power, %powers[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.store %zero, %totals[%i] : memref<${rows}xf32>
    affine.for %j = 0 to ${columns} {
      %old = affine.load %totals[%i] : memref<${rows}xf32>
      %value = affine.load %powers[%i, %j] : memref<${rows}x${columns}xf32>
      %new = arith.addf %old, %value : f32
      affine.store %new, %totals[%i] : memref<${rows}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %power = affine.load %powers[%i, %j] : memref<${rows}x${columns}xf32>
      %total = affine.load %totals[%i] : memref<${rows}xf32>
      %share = arith.divf %power, %total : f32
      affine.store %share, %out[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  memref.dealloc %peaks : memref<${rows}xf32>
  memref.dealloc %powers : memref<${rows}x${columns}xf32>
  memref.dealloc %totals : memref<${rows}xf32>
  return
}
