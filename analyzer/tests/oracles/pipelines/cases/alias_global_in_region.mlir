// The opaque region writes %a under the name of a global, so the loops stay on either side of it.
!m = memref<8xf32>
memref.global "private" @state : !m = dense<2.0>
func.func private @g(%a: !m, %b: !m, %c: !m) {
  %no = arith.constant false
  %t = memref.alloc() : !m
  linalg.add ins(%a, %c : !m, !m) outs(%t : !m)
  scf.while : () -> () {
    %state = memref.get_global @state : !m
    linalg.mul ins(%state, %state : !m, !m) outs(%state : !m)
    linalg.copy ins(%state : !m) outs(%b : !m)
    scf.condition(%no)
  } do {
    scf.yield
  }
  linalg.add ins(%t, %b : !m, !m) outs(%c : !m)
  return
}
func.func @f(%b: !m, %c: !m) {
  %state = memref.get_global @state : !m
  call @g(%state, %b, %c) : (!m, !m, !m) -> ()
  return
}
