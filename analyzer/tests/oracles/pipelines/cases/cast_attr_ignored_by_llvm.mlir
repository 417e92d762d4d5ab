// A matvec has no `cast`, so the attribute means nothing.
func.func @f(%a: tensor<4x6xi8>, %b: tensor<6xi8>, %c: tensor<4xi32>) -> tensor<4xi32> {
  %k = arith.constant dense<-77> : tensor<4x6xi8>
  %x = arith.muli %a, %k : tensor<4x6xi8>
  %r = linalg.matvec {cast = #linalg.type_fn<cast_unsigned>} ins(%x, %b : tensor<4x6xi8>, tensor<6xi8>) outs(%c : tensor<4xi32>) -> tensor<4xi32>
  return %r : tensor<4xi32>
}
