// The arguments of @g overlap through a call in an opaque region and one more call.
func.func private @g(%a: memref<9xf32>, %b: memref<9xf32>, %c: memref<9xf32>) {
  affine.for %i = 0 to 8 {
    %v = affine.load %c[%i] : memref<9xf32>
    affine.store %v, %a[%i] : memref<9xf32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %b[%i + 1] : memref<9xf32>
    affine.store %v, %c[%i] : memref<9xf32>
  }
  return
}
func.func private @h(%a: memref<9xf32>, %b: memref<9xf32>, %c: memref<9xf32>) {
  call @g(%a, %b, %c) : (memref<9xf32>, memref<9xf32>, memref<9xf32>) -> ()
  return
}
func.func @f(%m: memref<9xf32>, %c: memref<9xf32>) {
  %no = arith.constant false
  scf.while : () -> () {
    func.call @h(%m, %m, %c) : (memref<9xf32>, memref<9xf32>, memref<9xf32>) -> ()
    scf.condition(%no)
  } do {
    scf.yield
  }
  return
}
