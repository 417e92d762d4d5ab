// No difference in either comparison fits 64 bits.
!m = memref<8xindex>
func.func private @g(%a: !m, %o: !m, %x: index, %y: index) {
  %largest = arith.constant 9223372036854775807 : index
  affine.for %i = 0 to 8 {
    %is_less = arith.cmpi slt, %x, %y : index
    %is_bounded = arith.cmpi slt, %x, %largest : index
    scf.if %is_less {
      affine.store %i, %a[%i] : !m
    }
    scf.if %is_bounded {
      affine.store %i, %o[%i] : !m
    }
  }
  linalg.map { arith.addi } ins(%a, %o : !m, !m) outs(%o : !m)
  return
}
func.func @f(%a: !m, %o: !m) {
  %x = arith.constant -5 : index
  %y = arith.constant 9223372036854775807 : index
  call @g(%a, %o, %x, %y) : (!m, !m, index, index) -> ()
  return
}
