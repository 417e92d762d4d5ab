// LLVM 22 ignores this operation's own `cast`.
!in = tensor<2x4x4xi8>
!out = tensor<4x4xi32>
func.func @f(%a: !in, %c: !out) -> !out {
  %k = arith.constant dense<-77> : !in
  %x = arith.muli %a, %k : !in
  %r = linalg.batch_reduce_matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%x, %k : !in, !in) outs(%c : !out) -> !out
  return %r : !out
}
