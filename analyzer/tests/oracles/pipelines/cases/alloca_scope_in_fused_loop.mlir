// The loop with the scope is written anew, and must not take more stack in each iteration.
// Warns: this `memref.alloca_scope` is left out
!m = memref<4096xf32>
func.func private @g(%s: !m, %v: f32) -> f32 {
  affine.store %v, %s[0] : !m
  %r = affine.load %s[0] : !m
  return %r : f32
}
func.func @f(%a: !m, %b: !m) {
  %t = memref.alloc() : !m
  affine.for %i = 0 to 4096 {
    memref.alloca_scope {
      %s = memref.alloca() : !m
      %v = affine.load %a[%i] : !m
      %r = func.call @g(%s, %v) : (!m, f32) -> f32
      affine.store %r, %t[%i] : !m
    }
  }
  linalg.add ins(%t, %t : !m, !m) outs(%b : !m)
  return
}
