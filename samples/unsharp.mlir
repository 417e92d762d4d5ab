// An unsharp mask: a chain of stencils whose last stage also reads the original image.
// The image is read once, while the blurred copies live for only a few rows.
func.func @unsharp(%image: memref<37x53xf32>, %out: memref<35x51xf32>) {
  %quarter = arith.constant 0.25 : f32
  %amount = arith.constant 1.5 : f32
  %across = memref.alloc() : memref<37x51xf32>
  %blurred = memref.alloc() : memref<35x51xf32>
  %detail = memref.alloc() : memref<35x51xf32>
  affine.for %y = 0 to 37 {
    affine.for %x = 0 to 51 {
      %left = affine.load %image[%y, %x] : memref<37x53xf32>
      %middle = affine.load %image[%y, %x + 1] : memref<37x53xf32>
      %right = affine.load %image[%y, %x + 2] : memref<37x53xf32>
      %first = arith.addf %left, %middle : f32
      %second = arith.addf %middle, %right : f32
      %sum = arith.addf %first, %second : f32
      %mean = arith.mulf %sum, %quarter : f32
      affine.store %mean, %across[%y, %x] : memref<37x51xf32>
    }
  }
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %above = affine.load %across[%y, %x] : memref<37x51xf32>
      %middle = affine.load %across[%y + 1, %x] : memref<37x51xf32>
      %below = affine.load %across[%y + 2, %x] : memref<37x51xf32>
      %first = arith.addf %above, %middle : f32
      %second = arith.addf %middle, %below : f32
      %sum = arith.addf %first, %second : f32
      %mean = arith.mulf %sum, %quarter : f32
      affine.store %mean, %blurred[%y, %x] : memref<35x51xf32>
    }
  }
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %sharp = affine.load %image[%y + 1, %x + 1] : memref<37x53xf32>
      %soft = affine.load %blurred[%y, %x] : memref<35x51xf32>
      %difference = arith.subf %sharp, %soft : f32
      affine.store %difference, %detail[%y, %x] : memref<35x51xf32>
    }
  }
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %sharp = affine.load %image[%y + 1, %x + 1] : memref<37x53xf32>
      %difference = affine.load %detail[%y, %x] : memref<35x51xf32>
      %boost = arith.mulf %difference, %amount : f32
      %sharper = arith.addf %sharp, %boost : f32
      affine.store %sharper, %out[%y, %x] : memref<35x51xf32>
    }
  }
  memref.dealloc %across : memref<37x51xf32>
  memref.dealloc %blurred : memref<35x51xf32>
  memref.dealloc %detail : memref<35x51xf32>
  return
}
