// A dense layer: the bias and the ReLU join the matrix product's loops, after each sum is complete.
// The product never goes to memory as a whole matrix.
func.func @matmul_bias_relu(%a: memref<24x40xf32>, %b: memref<40x56xf32>, %bias: memref<56xf32>,
                            %out: memref<24x56xf32>) {
  %zero = arith.constant 0.0 : f32
  %product = memref.alloc() : memref<24x56xf32>
  %biased = memref.alloc() : memref<24x56xf32>
  affine.for %i = 0 to 24 {
    affine.for %j = 0 to 56 {
      affine.store %zero, %product[%i, %j] : memref<24x56xf32>
    }
  }
  affine.for %i = 0 to 24 {
    affine.for %j = 0 to 56 {
      affine.for %k = 0 to 40 {
        %left = affine.load %a[%i, %k] : memref<24x40xf32>
        %right = affine.load %b[%k, %j] : memref<40x56xf32>
        %so_far = affine.load %product[%i, %j] : memref<24x56xf32>
        %term = arith.mulf %left, %right : f32
        %sum = arith.addf %so_far, %term : f32
        affine.store %sum, %product[%i, %j] : memref<24x56xf32>
      }
    }
  }
  affine.for %i = 0 to 24 {
    affine.for %j = 0 to 56 {
      %value = affine.load %product[%i, %j] : memref<24x56xf32>
      %offset = affine.load %bias[%j] : memref<56xf32>
      %sum = arith.addf %value, %offset : f32
      affine.store %sum, %biased[%i, %j] : memref<24x56xf32>
    }
  }
  affine.for %i = 0 to 24 {
    affine.for %j = 0 to 56 {
      %value = affine.load %biased[%i, %j] : memref<24x56xf32>
      %relu = arith.maximumf %value, %zero : f32
      affine.store %relu, %out[%i, %j] : memref<24x56xf32>
    }
  }
  memref.dealloc %product : memref<24x56xf32>
  memref.dealloc %biased : memref<24x56xf32>
  return
}
