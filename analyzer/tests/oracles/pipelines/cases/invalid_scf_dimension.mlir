// The inner loop's bound is not affine, so new text for it would give the opaque region no dimension.
!m = memref<16xf32>
func.func @f(%a: !m, %b: !m, %n: index) {
  %t = memref.alloc() : !m
  linalg.add ins(%a, %a : !m, !m) outs(%t : !m)
  affine.for %i = 0 to 16 {
    %x = affine.load %t[%i] : !m
    affine.for %j = 0 to affine_map<(d0)[s0] -> (d0 mod s0)>(%i)[%n] {
      scf.index_switch %n default {
        affine.store %x, %b[%j] : !m
        scf.yield
      }
    }
  }
  return
}
