// Values that get a register or a buffer only after an operation that keeps its text has used them.
func.func private @total(%x: tensor<4xf32>) -> f32 {
  %c1 = arith.constant 1 : index
  %0 = tensor.extract %x[%c1] : tensor<4xf32>
  return %0 : f32
}

func.func @returned_scalar(%A: memref<4xf32>, %B: memref<4xf32>, %n: i32) -> f32 {
  %k = arith.sitofp %n : i32 to f32
  %square = arith.mulf %k, %k : f32
  linalg.fill ins(%k : f32) outs(%A : memref<4xf32>)
  linalg.fill ins(%square : f32) outs(%B : memref<4xf32>)
  return %k : f32
}

func.func @splat_in_a_call(%x: tensor<4xf32>) -> (tensor<4xf32>, f32) {
  %c0 = arith.constant 0 : index
  %first = tensor.extract %x[%c0] : tensor<4xf32>
  %splat = tensor.splat %first : tensor<4xf32>
  %0 = linalg.add ins(%x, %splat : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  %1 = func.call @total(%splat) : (tensor<4xf32>) -> f32
  return %0, %1 : tensor<4xf32>, f32
}

func.func @halves_of_a_new_tensor(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<8xf32>, tensor<4xf32>) {
  %0 = arith.negf %y : tensor<4xf32>
  %1 = math.exp %0 : tensor<4xf32>
  %e = tensor.empty() : tensor<8xf32>
  %2 = tensor.insert_slice %x into %e[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
  %3 = tensor.insert_slice %0 into %2[4] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %3, %1 : tensor<8xf32>, tensor<4xf32>
}

func.func private @unsigned_elements(%x: tensor<2x3xui8>) -> tensor<3x2xui8> {
  %e = tensor.empty() : tensor<3x2xui8>
  %0 = linalg.transpose ins(%x : tensor<2x3xui8>) outs(%e : tensor<3x2xui8>) permutation = [1, 0]
  %1 = linalg.copy ins(%0 : tensor<3x2xui8>) outs(%e : tensor<3x2xui8>) -> tensor<3x2xui8>
  return %1 : tensor<3x2xui8>
}
