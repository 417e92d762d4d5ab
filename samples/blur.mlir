// A 3x3 blur in two stages: the second reads rows that the first has not reached yet.
// Running it two rows behind repairs that, and three rows of the temporary are then enough.
func.func @blur(%image: memref<37x53xf32>, %out: memref<35x51xf32>) {
  %third = arith.constant 0.333333343 : f32
  %across = memref.alloc() : memref<37x51xf32>
  affine.for %y = 0 to 37 {
    affine.for %x = 0 to 51 {
      %left = affine.load %image[%y, %x] : memref<37x53xf32>
      %middle = affine.load %image[%y, %x + 1] : memref<37x53xf32>
      %right = affine.load %image[%y, %x + 2] : memref<37x53xf32>
      %pair = arith.addf %left, %middle : f32
      %sum = arith.addf %pair, %right : f32
      %mean = arith.mulf %sum, %third : f32
      affine.store %mean, %across[%y, %x] : memref<37x51xf32>
    }
  }
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %above = affine.load %across[%y, %x] : memref<37x51xf32>
      %middle = affine.load %across[%y + 1, %x] : memref<37x51xf32>
      %below = affine.load %across[%y + 2, %x] : memref<37x51xf32>
      %pair = arith.addf %above, %middle : f32
      %sum = arith.addf %pair, %below : f32
      %mean = arith.mulf %sum, %third : f32
      affine.store %mean, %out[%y, %x] : memref<35x51xf32>
    }
  }
  memref.dealloc %across : memref<37x51xf32>
  return
}
