// Tensors that pass between operations that keep their text and loops that are written anew.
#same = affine_map<(d0, d1) -> (d0, d1)>
#row = affine_map<(d0, d1) -> (d0)>

func.func @updates_in_place(%x: tensor<4x6xf32>, %w: tensor<6x4xf32>) -> (tensor<16xf32>, tensor<4x4xf32>) {
  %zero = arith.constant 0.0 : f32
  %bias = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %e = tensor.empty() : tensor<4x4xf32>
  %0 = linalg.fill ins(%zero : f32) outs(%e : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.matmul ins(%x, %w : tensor<4x6xf32>, tensor<6x4xf32>) outs(%0 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = linalg.generic {indexing_maps = [#row, #same], iterator_types = ["parallel", "parallel"]}
      ins(%bias : tensor<4xf32>) outs(%1 : tensor<4x4xf32>) {
  ^bb0(%b: f32, %out: f32):
    %s = arith.addf %b, %out : f32
    linalg.yield %s : f32
  } -> tensor<4x4xf32>
  %3 = linalg.transpose ins(%2 : tensor<4x4xf32>) outs(%e : tensor<4x4xf32>) permutation = [1, 0]
  %4 = linalg.matmul ins(%3, %3 : tensor<4x4xf32>, tensor<4x4xf32>) outs(%2 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %5 = linalg.exp ins(%3 : tensor<4x4xf32>) outs(%4 : tensor<4x4xf32>) -> tensor<4x4xf32>
  %flat = tensor.collapse_shape %4 [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>
  return %flat, %5 : tensor<16xf32>, tensor<4x4xf32>
}

func.func @slices(%x: tensor<?x8xf32>) -> (tensor<?x12xf32>, tensor<2x4xf32>, f32) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x8xf32>
  %0 = arith.mulf %x, %x : tensor<?x8xf32>
  %left = tensor.extract_slice %0[0, 0] [%n, 4] [1, 2] : tensor<?x8xf32> to tensor<?x4xf32>
  %1 = math.sqrt %left : tensor<?x4xf32>
  %padded = tensor.pad %0 low[0, 1] high[0, 3] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<?x8xf32> to tensor<?x12xf32>
  %2 = tensor.insert_slice %1 into %padded[0, 8] [%n, 4] [1, 1] : tensor<?x4xf32> into tensor<?x12xf32>
  %corner = tensor.extract %2[%c0, %c0] : tensor<?x12xf32>
  %top = tensor.extract_slice %1[0, 0] [1, 4] [1, 1] : tensor<?x4xf32> to tensor<1x4xf32>
  %3 = tensor.concat dim(0) %top, %top : (tensor<1x4xf32>, tensor<1x4xf32>) -> tensor<2x4xf32>
  return %2, %3, %corner : tensor<?x12xf32>, tensor<2x4xf32>, f32
}

func.func private @twice(%x: tensor<6xf32>) -> tensor<6xf32> {
  %0 = arith.addf %x, %x : tensor<6xf32>
  return %0 : tensor<6xf32>
}

func.func @carried_through_calls(%x: tensor<6xf32>) -> (tensor<6xf32>, tensor<6xf32>, tensor<2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %splat = arith.constant dense<2.5> : tensor<2xf32>
  %0 = func.call @twice(%x) : (tensor<6xf32>) -> tensor<6xf32>
  %1 = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %0) -> tensor<6xf32> {
    %u = func.call @twice(%t) : (tensor<6xf32>) -> tensor<6xf32>
    %e = tensor.extract %t[%i] : tensor<6xf32>
    %v = tensor.insert %e into %u[%c3] : tensor<6xf32>
    %w = tensor.insert_slice %v into %t[0] [6] [1] : tensor<6xf32> into tensor<6xf32>
    scf.yield %w : tensor<6xf32>
  }
  return %1, %x, %splat : tensor<6xf32>, tensor<6xf32>, tensor<2xf32>
}

func.func @reshaped_output(%x: tensor<12xf32>, %out: memref<3x4xf32>) -> tensor<3x4xf32> {
  %0 = arith.negf %x : tensor<12xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [3, 4] : tensor<12xf32> into tensor<3x4xf32>
  %2 = linalg.generic {indexing_maps = [#same], iterator_types = ["parallel", "parallel"]}
      outs(%1 : tensor<3x4xf32>) {
  ^bb0(%old: f32):
    %s = arith.mulf %old, %old : f32
    linalg.yield %s : f32
  } -> tensor<3x4xf32>
  bufferization.materialize_in_destination %2 in writable %out : (tensor<3x4xf32>, memref<3x4xf32>) -> ()
  return %2 : tensor<3x4xf32>
}
