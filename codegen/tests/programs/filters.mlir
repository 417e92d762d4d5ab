// Two small convolutions. The second starts from a scalar that is computed outside any loop.
func.func @filters(%x: tensor<38x70xf32>, %across: tensor<1x3xf32>, %down: tensor<3x1xf32>, %level: tensor<f32>)
    -> tensor<36x68xf32> {
  %zero = arith.constant 0.0 : f32
  %loaded = tensor.extract %level[] : tensor<f32>
  %start = math.exp %loaded : f32
  %tall = tensor.empty() : tensor<38x68xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%tall : tensor<38x68xf32>) -> tensor<38x68xf32>
  %first = linalg.conv_2d ins(%x, %across : tensor<38x70xf32>, tensor<1x3xf32>)
      outs(%zeros : tensor<38x68xf32>) -> tensor<38x68xf32>
  %short = tensor.empty() : tensor<36x68xf32>
  %starts = linalg.fill ins(%start : f32) outs(%short : tensor<36x68xf32>) -> tensor<36x68xf32>
  %out = linalg.conv_2d ins(%first, %down : tensor<38x68xf32>, tensor<3x1xf32>)
      outs(%starts : tensor<36x68xf32>) -> tensor<36x68xf32>
  return %out : tensor<36x68xf32>
}
