// The arguments of @g overlap through a view that an opaque region makes.
func.func private @g(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<9xf32>) {
  affine.for %i = 0 to 8 {
    %v = affine.load %c[%i] : memref<9xf32>
    affine.store %v, %a[%i] : memref<?xf32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %b[%i + 1] : memref<?xf32>
    affine.store %v, %c[%i] : memref<9xf32>
  }
  return
}
func.func @f(%m: memref<9xf32>, %c: memref<9xf32>) {
  %no = arith.constant false
  scf.while : () -> () {
    %v = memref.cast %m : memref<9xf32> to memref<?xf32>
    func.call @g(%v, %v, %c) : (memref<?xf32>, memref<?xf32>, memref<9xf32>) -> ()
    scf.condition(%no)
  } do {
    scf.yield
  }
  return
}
