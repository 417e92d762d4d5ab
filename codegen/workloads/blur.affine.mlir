// A 3x3 blur in two stages.
func.func @blur(%image: memref<${rows}x${columns}xf32>,
                %out: memref<${inner_rows}x${inner_columns}xf32>) {
  %third = arith.constant 0.333333343 : f32
  %across = memref.alloc() : memref<${rows}x${inner_columns}xf32>
  affine.for %i = 0 to ${rows} {
    affine.for %j = 0 to ${inner_columns} {
      %a = affine.load %image[%i, %j] : memref<${rows}x${columns}xf32>
      %b = affine.load %image[%i, %j + 1] : memref<${rows}x${columns}xf32>
      %c = affine.load %image[%i, %j + 2] : memref<${rows}x${columns}xf32>
      %pair = arith.addf %a, %b : f32
      %sum = arith.addf %pair, %c : f32
      %mean = arith.mulf %sum, %third : f32
      affine.store %mean, %across[%i, %j] : memref<${rows}x${inner_columns}xf32>
    }
  }
  affine.for %i = 0 to ${inner_rows} {
    affine.for %j = 0 to ${inner_columns} {
      %a = affine.load %across[%i, %j] : memref<${rows}x${inner_columns}xf32>
      %b = affine.load %across[%i + 1, %j] : memref<${rows}x${inner_columns}xf32>
      %c = affine.load %across[%i + 2, %j] : memref<${rows}x${inner_columns}xf32>
      %pair = arith.addf %a, %b : f32
      %sum = arith.addf %pair, %c : f32
      %mean = arith.mulf %sum, %third : f32
      affine.store %mean, %out[%i, %j] : memref<${inner_rows}x${inner_columns}xf32>
    }
  }
  memref.dealloc %across : memref<${rows}x${inner_columns}xf32>
  return
}
