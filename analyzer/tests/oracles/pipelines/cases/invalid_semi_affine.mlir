// The load in the opaque region needs %h to stay an `affine.apply`.
// Lacks: linalg.
func.func @f(%a: memref<16xf32>, %b: memref<16xf32>, %n: index) {
  %t = memref.alloc() : memref<16xf32>
  linalg.add ins(%a, %a : memref<16xf32>, memref<16xf32>) outs(%t : memref<16xf32>)
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 16 {
    %x = affine.load %t[%i] : memref<16xf32>
    %h = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%i)[%n]
    scf.index_switch %n case 5 {
      %y = affine.load %a[%h] : memref<16xf32>
      %z = arith.addf %x, %y : f32
      affine.store %z, %b[%i] : memref<16xf32>
      scf.yield
    } default {
      scf.yield
    }
  }
  return
}
