// A padded convolution and its ReLU.
#all = affine_map<(n, f, y, x) -> (n, f, y, x)>
func.func @convolution(%image: tensor<2x5x11x13xf32>, %filter: tensor<7x5x3x3xf32>) -> tensor<2x7x11x13xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %y: index, %x: index):
    tensor.yield %zero : f32
  } : tensor<2x5x11x13xf32> to tensor<2x5x13x15xf32>
  %empty = tensor.empty() : tensor<2x7x11x13xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x7x11x13xf32>) -> tensor<2x7x11x13xf32>
  %sums = linalg.conv_2d_nchw_fchw {dilations = dense<1> : vector<2xi64>, strides = dense<1> : vector<2xi64>}
      ins(%padded, %filter : tensor<2x5x13x15xf32>, tensor<7x5x3x3xf32>)
      outs(%zeros : tensor<2x7x11x13xf32>) -> tensor<2x7x11x13xf32>
  %out = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%sums : tensor<2x7x11x13xf32>) outs(%empty : tensor<2x7x11x13xf32>) {
  ^bb0(%sum: f32, %unused: f32):
    %relu = arith.maximumf %sum, %zero : f32
    linalg.yield %relu : f32
  } -> tensor<2x7x11x13xf32>
  return %out : tensor<2x7x11x13xf32>
}
