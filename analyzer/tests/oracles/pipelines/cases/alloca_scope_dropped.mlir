// Without its scope, the loop would take 64 MiB of stack.
// Prints: memref.alloca_scope
func.func private @g(%s: memref<4096xf32>, %v: f32) -> f32 {
  affine.store %v, %s[0] : memref<4096xf32>
  %r = affine.load %s[0] : memref<4096xf32>
  return %r : f32
}
func.func @f(%a: memref<4096xf32>, %b: memref<4096xf32>) {
  affine.for %i = 0 to 4096 {
    memref.alloca_scope {
      %s = memref.alloca() : memref<4096xf32>
      %v = affine.load %a[%i] : memref<4096xf32>
      %r = func.call @g(%s, %v) : (memref<4096xf32>, f32) -> f32
      affine.store %r, %b[%i] : memref<4096xf32>
    }
  }
  linalg.add ins(%b, %b : memref<4096xf32>, memref<4096xf32>) outs(%a : memref<4096xf32>)
  return
}
