// Softmax fuses row by row, but not element by element.
// A row's maximum and its sum must each be complete before the next pass over that row begins.
func.func @softmax(%x: memref<48x80xf32>, %out: memref<48x80xf32>) {
  %lowest = arith.constant 0xFF800000 : f32
  %zero = arith.constant 0.0 : f32
  %peaks = memref.alloc() : memref<48xf32>
  %powers = memref.alloc() : memref<48x80xf32>
  %totals = memref.alloc() : memref<48xf32>
  affine.for %row = 0 to 48 {
    affine.store %lowest, %peaks[%row] : memref<48xf32>
    affine.for %column = 0 to 80 {
      %so_far = affine.load %peaks[%row] : memref<48xf32>
      %value = affine.load %x[%row, %column] : memref<48x80xf32>
      %peak = arith.maximumf %so_far, %value : f32
      affine.store %peak, %peaks[%row] : memref<48xf32>
    }
  }
  affine.for %row = 0 to 48 {
    affine.for %column = 0 to 80 {
      %value = affine.load %x[%row, %column] : memref<48x80xf32>
      %peak = affine.load %peaks[%row] : memref<48xf32>
      %shifted = arith.subf %value, %peak : f32
      %power = math.exp %shifted : f32
      affine.store %power, %powers[%row, %column] : memref<48x80xf32>
    }
  }
  affine.for %row = 0 to 48 {
    affine.store %zero, %totals[%row] : memref<48xf32>
    affine.for %column = 0 to 80 {
      %so_far = affine.load %totals[%row] : memref<48xf32>
      %power = affine.load %powers[%row, %column] : memref<48x80xf32>
      %total = arith.addf %so_far, %power : f32
      affine.store %total, %totals[%row] : memref<48xf32>
    }
  }
  affine.for %row = 0 to 48 {
    affine.for %column = 0 to 80 {
      %power = affine.load %powers[%row, %column] : memref<48x80xf32>
      %total = affine.load %totals[%row] : memref<48xf32>
      %share = arith.divf %power, %total : f32
      affine.store %share, %out[%row, %column] : memref<48x80xf32>
    }
  }
  memref.dealloc %peaks : memref<48xf32>
  memref.dealloc %powers : memref<48x80xf32>
  memref.dealloc %totals : memref<48xf32>
  return
}
