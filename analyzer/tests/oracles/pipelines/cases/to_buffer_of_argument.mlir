// @g writes the memory of %t, which is %m.
// Lacks: linalg.
!t = tensor<8xf32>
!m = memref<8xf32>
func.func private @g(%t: !t, %a: !m) {
  %b = bufferization.to_buffer %t : !t to !m
  linalg.add ins(%a, %b : !m, !m) outs(%b : !m)
  linalg.mul ins(%b, %b : !m, !m) outs(%a : !m)
  return
}
func.func @f(%m: !m, %a: !m) {
  %t = bufferization.to_tensor %m restrict writable : !m to !t
  call @g(%t, %a) : (!t, !m) -> ()
  return
}
