// The arguments of @g overlap through a caller of several blocks.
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
func.func @f(%m: memref<9xf32>, %c: memref<9xf32>) {
  cf.br ^next
^next:
  call @g(%m, %m, %c) : (memref<9xf32>, memref<9xf32>, memref<9xf32>) -> ()
  return
}
