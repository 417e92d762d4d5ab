// Jacobi relaxation: two nests fuse inside a time loop, which stays sequential.
// The copy back must wait one row, because the next row of the sweep still reads the old values.
func.func @jacobi(%grid: memref<37x53xf32>) {
  %quarter = arith.constant 0.25 : f32
  %next = memref.alloc() : memref<37x53xf32>
  affine.for %time = 0 to 4 {
    affine.for %y = 1 to 36 {
      affine.for %x = 1 to 52 {
        %above = affine.load %grid[%y - 1, %x] : memref<37x53xf32>
        %below = affine.load %grid[%y + 1, %x] : memref<37x53xf32>
        %left = affine.load %grid[%y, %x - 1] : memref<37x53xf32>
        %right = affine.load %grid[%y, %x + 1] : memref<37x53xf32>
        %vertical = arith.addf %above, %below : f32
        %horizontal = arith.addf %left, %right : f32
        %sum = arith.addf %vertical, %horizontal : f32
        %mean = arith.mulf %sum, %quarter : f32
        affine.store %mean, %next[%y, %x] : memref<37x53xf32>
      }
    }
    affine.for %y = 1 to 36 {
      affine.for %x = 1 to 52 {
        %value = affine.load %next[%y, %x] : memref<37x53xf32>
        affine.store %value, %grid[%y, %x] : memref<37x53xf32>
      }
    }
  }
  memref.dealloc %next : memref<37x53xf32>
  return
}
