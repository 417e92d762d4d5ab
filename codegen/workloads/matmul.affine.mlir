// A matrix product, a bias and a ReLU.
func.func @matmul(%a: memref<${rows}x${depth}xf32>,
                  %b: memref<${depth}x${columns}xf32>,
                  %bias: memref<${columns}xf32>,
                  %out: memref<${rows}x${columns}xf32>) {
  %zero = arith.constant 0.0 : f32
  %product = memref.alloc() : memref<${rows}x${columns}xf32>
  %biased = memref.alloc() : memref<${rows}x${columns}xf32>
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      affine.store %zero, %product[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      affine.for %k = 0 to ${depth} {
        %left = affine.load %a[%i, %k] : memref<${rows}x${depth}xf32>
        %right = affine.load %b[%k, %j] : memref<${depth}x${columns}xf32>
        %old = affine.load %product[%i, %j] : memref<${rows}x${columns}xf32>
        %term = arith.mulf %left, %right : f32
        %new = arith.addf %old, %term : f32
        affine.store %new, %product[%i, %j] : memref<${rows}x${columns}xf32>
      }
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %value = affine.load %product[%i, %j] : memref<${rows}x${columns}xf32>
      %offset = affine.load %bias[%j] : memref<${columns}xf32>
      %sum = arith.addf %value, %offset : f32
      affine.store %sum, %biased[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${columns} {
      %value = affine.load %biased[%i, %j] : memref<${rows}x${columns}xf32>
      %relu = arith.maximumf %value, %zero : f32
      affine.store %relu, %out[%i, %j] : memref<${rows}x${columns}xf32>
    }
  }
  memref.dealloc %product : memref<${rows}x${columns}xf32>
  memref.dealloc %biased : memref<${rows}x${columns}xf32>
  return
}
