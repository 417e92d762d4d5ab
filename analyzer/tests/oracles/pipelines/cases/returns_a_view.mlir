// What @g returns is a view, so no new memory takes its layout.
!m = memref<8xf32>
!odd = memref<4xf32, strided<[2], offset: 1>>
func.func private @g(%a: !m) -> !odd {
  %t = memref.alloc() : !m
  linalg.add ins(%a, %a : !m, !m) outs(%t : !m)
  linalg.mul ins(%t, %a : !m, !m) outs(%t : !m)
  %odd = memref.subview %t[1] [4] [2] : !m to !odd
  return %odd : !odd
}
func.func @f(%a: !m, %o: memref<4xf32>) {
  %odd = call @g(%a) : (!m) -> !odd
  memref.copy %odd, %o : !odd to memref<4xf32>
  return
}
