// Harris corners: nine nests that fan out and join again become one pass over the image.
// Gradients, their three products, a 3x3 sum of each, and the corner response.
func.func @harris(%image: memref<37x53xf32>, %out: memref<33x49xf32>) {
  %sensitivity = arith.constant 0.04 : f32
  %dx = memref.alloc() : memref<35x51xf32>
  %dy = memref.alloc() : memref<35x51xf32>
  %xx = memref.alloc() : memref<35x51xf32>
  %yy = memref.alloc() : memref<35x51xf32>
  %xy = memref.alloc() : memref<35x51xf32>
  %sum_xx = memref.alloc() : memref<33x49xf32>
  %sum_yy = memref.alloc() : memref<33x49xf32>
  %sum_xy = memref.alloc() : memref<33x49xf32>
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %left = affine.load %image[%y + 1, %x] : memref<37x53xf32>
      %right = affine.load %image[%y + 1, %x + 2] : memref<37x53xf32>
      %slope = arith.subf %right, %left : f32
      affine.store %slope, %dx[%y, %x] : memref<35x51xf32>
    }
  }
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %above = affine.load %image[%y, %x + 1] : memref<37x53xf32>
      %below = affine.load %image[%y + 2, %x + 1] : memref<37x53xf32>
      %slope = arith.subf %below, %above : f32
      affine.store %slope, %dy[%y, %x] : memref<35x51xf32>
    }
  }
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %slope = affine.load %dx[%y, %x] : memref<35x51xf32>
      %square = arith.mulf %slope, %slope : f32
      affine.store %square, %xx[%y, %x] : memref<35x51xf32>
    }
  }
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %slope = affine.load %dy[%y, %x] : memref<35x51xf32>
      %square = arith.mulf %slope, %slope : f32
      affine.store %square, %yy[%y, %x] : memref<35x51xf32>
    }
  }
  affine.for %y = 0 to 35 {
    affine.for %x = 0 to 51 {
      %across = affine.load %dx[%y, %x] : memref<35x51xf32>
      %down = affine.load %dy[%y, %x] : memref<35x51xf32>
      %product = arith.mulf %across, %down : f32
      affine.store %product, %xy[%y, %x] : memref<35x51xf32>
    }
  }
  affine.for %y = 0 to 33 {
    affine.for %x = 0 to 49 {
      %v0 = affine.load %xx[%y, %x] : memref<35x51xf32>
      %v1 = affine.load %xx[%y, %x + 1] : memref<35x51xf32>
      %v2 = affine.load %xx[%y, %x + 2] : memref<35x51xf32>
      %v3 = affine.load %xx[%y + 1, %x] : memref<35x51xf32>
      %v4 = affine.load %xx[%y + 1, %x + 1] : memref<35x51xf32>
      %v5 = affine.load %xx[%y + 1, %x + 2] : memref<35x51xf32>
      %v6 = affine.load %xx[%y + 2, %x] : memref<35x51xf32>
      %v7 = affine.load %xx[%y + 2, %x + 1] : memref<35x51xf32>
      %v8 = affine.load %xx[%y + 2, %x + 2] : memref<35x51xf32>
      %s1 = arith.addf %v0, %v1 : f32
      %s2 = arith.addf %s1, %v2 : f32
      %s3 = arith.addf %s2, %v3 : f32
      %s4 = arith.addf %s3, %v4 : f32
      %s5 = arith.addf %s4, %v5 : f32
      %s6 = arith.addf %s5, %v6 : f32
      %s7 = arith.addf %s6, %v7 : f32
      %s8 = arith.addf %s7, %v8 : f32
      affine.store %s8, %sum_xx[%y, %x] : memref<33x49xf32>
    }
  }
  affine.for %y = 0 to 33 {
    affine.for %x = 0 to 49 {
      %v0 = affine.load %yy[%y, %x] : memref<35x51xf32>
      %v1 = affine.load %yy[%y, %x + 1] : memref<35x51xf32>
      %v2 = affine.load %yy[%y, %x + 2] : memref<35x51xf32>
      %v3 = affine.load %yy[%y + 1, %x] : memref<35x51xf32>
      %v4 = affine.load %yy[%y + 1, %x + 1] : memref<35x51xf32>
      %v5 = affine.load %yy[%y + 1, %x + 2] : memref<35x51xf32>
      %v6 = affine.load %yy[%y + 2, %x] : memref<35x51xf32>
      %v7 = affine.load %yy[%y + 2, %x + 1] : memref<35x51xf32>
      %v8 = affine.load %yy[%y + 2, %x + 2] : memref<35x51xf32>
      %s1 = arith.addf %v0, %v1 : f32
      %s2 = arith.addf %s1, %v2 : f32
      %s3 = arith.addf %s2, %v3 : f32
      %s4 = arith.addf %s3, %v4 : f32
      %s5 = arith.addf %s4, %v5 : f32
      %s6 = arith.addf %s5, %v6 : f32
      %s7 = arith.addf %s6, %v7 : f32
      %s8 = arith.addf %s7, %v8 : f32
      affine.store %s8, %sum_yy[%y, %x] : memref<33x49xf32>
    }
  }
  affine.for %y = 0 to 33 {
    affine.for %x = 0 to 49 {
      %v0 = affine.load %xy[%y, %x] : memref<35x51xf32>
      %v1 = affine.load %xy[%y, %x + 1] : memref<35x51xf32>
      %v2 = affine.load %xy[%y, %x + 2] : memref<35x51xf32>
      %v3 = affine.load %xy[%y + 1, %x] : memref<35x51xf32>
      %v4 = affine.load %xy[%y + 1, %x + 1] : memref<35x51xf32>
      %v5 = affine.load %xy[%y + 1, %x + 2] : memref<35x51xf32>
      %v6 = affine.load %xy[%y + 2, %x] : memref<35x51xf32>
      %v7 = affine.load %xy[%y + 2, %x + 1] : memref<35x51xf32>
      %v8 = affine.load %xy[%y + 2, %x + 2] : memref<35x51xf32>
      %s1 = arith.addf %v0, %v1 : f32
      %s2 = arith.addf %s1, %v2 : f32
      %s3 = arith.addf %s2, %v3 : f32
      %s4 = arith.addf %s3, %v4 : f32
      %s5 = arith.addf %s4, %v5 : f32
      %s6 = arith.addf %s5, %v6 : f32
      %s7 = arith.addf %s6, %v7 : f32
      %s8 = arith.addf %s7, %v8 : f32
      affine.store %s8, %sum_xy[%y, %x] : memref<33x49xf32>
    }
  }
  affine.for %y = 0 to 33 {
    affine.for %x = 0 to 49 {
      %a = affine.load %sum_xx[%y, %x] : memref<33x49xf32>
      %b = affine.load %sum_yy[%y, %x] : memref<33x49xf32>
      %c = affine.load %sum_xy[%y, %x] : memref<33x49xf32>
      %ab = arith.mulf %a, %b : f32
      %cc = arith.mulf %c, %c : f32
      %determinant = arith.subf %ab, %cc : f32
      %trace = arith.addf %a, %b : f32
      %square = arith.mulf %trace, %trace : f32
      %penalty = arith.mulf %square, %sensitivity : f32
      %response = arith.subf %determinant, %penalty : f32
      affine.store %response, %out[%y, %x] : memref<33x49xf32>
    }
  }
  memref.dealloc %dx : memref<35x51xf32>
  memref.dealloc %dy : memref<35x51xf32>
  memref.dealloc %xx : memref<35x51xf32>
  memref.dealloc %yy : memref<35x51xf32>
  memref.dealloc %xy : memref<35x51xf32>
  memref.dealloc %sum_xx : memref<33x49xf32>
  memref.dealloc %sum_yy : memref<33x49xf32>
  memref.dealloc %sum_xy : memref<33x49xf32>
  return
}
