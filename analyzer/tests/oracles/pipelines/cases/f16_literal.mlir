// The literal is just above a tie, so it must be rounded once.
func.func @f(%a: tensor<8xf16>) -> tensor<8xf16> {
  %c = arith.constant dense<1.0004883> : tensor<8xf16>
  %x = arith.mulf %a, %c : tensor<8xf16>
  %y = arith.addf %x, %x : tensor<8xf16>
  return %y : tensor<8xf16>
}
