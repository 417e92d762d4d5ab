// A recurrence down the rows. Its weights are made in two pieces and scaled in one nest, of which the first row feeds
// the recurrence's start and the others its steps.
func.func @running_decay(%x: memref<24x512xf32>, %y: memref<24x512xf32>, %start: f32) {
  %half = arith.constant 0.5 : f32
  %gap = memref.alloc() : memref<24x512xf32>
  %weight = memref.alloc() : memref<24x512xf32>
  affine.for %j = 0 to 512 {
    affine.store %start, %gap[0, %j] : memref<24x512xf32>
  }
  affine.for %i = 1 to 24 {
    affine.for %j = 0 to 512 {
      %here = affine.load %x[%i, %j] : memref<24x512xf32>
      %above = affine.load %x[%i - 1, %j] : memref<24x512xf32>
      %step = arith.subf %here, %above : f32
      affine.store %step, %gap[%i, %j] : memref<24x512xf32>
    }
  }
  affine.for %i = 0 to 24 {
    affine.for %j = 0 to 512 {
      %step = affine.load %gap[%i, %j] : memref<24x512xf32>
      %scaled = arith.mulf %step, %half : f32
      affine.store %scaled, %weight[%i, %j] : memref<24x512xf32>
    }
  }
  affine.for %j = 0 to 512 {
    %first = affine.load %weight[0, %j] : memref<24x512xf32>
    affine.store %first, %y[0, %j] : memref<24x512xf32>
  }
  affine.for %i = 1 to 24 {
    affine.for %j = 0 to 512 {
      %above = affine.load %y[%i - 1, %j] : memref<24x512xf32>
      %scaled = affine.load %weight[%i, %j] : memref<24x512xf32>
      %step = affine.load %gap[%i, %j] : memref<24x512xf32>
      %kept = arith.mulf %above, %scaled : f32
      %next = arith.addf %kept, %step : f32
      affine.store %next, %y[%i, %j] : memref<24x512xf32>
    }
  }
  return
}
