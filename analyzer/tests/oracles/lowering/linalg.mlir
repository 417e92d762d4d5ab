func.func @one_fill_for_two_products(%a: tensor<3x4xf32>, %b: tensor<4x3xf32>, %s: f32) -> (tensor<3x3xf32>, tensor<3x3xf32>) {
  %e = tensor.empty() : tensor<3x3xf32>
  %z = linalg.fill ins(%s : f32) outs(%e : tensor<3x3xf32>) -> tensor<3x3xf32>
  %p = linalg.matmul ins(%a, %b : tensor<3x4xf32>, tensor<4x3xf32>) outs(%z : tensor<3x3xf32>) -> tensor<3x3xf32>
  %q = linalg.matmul ins(%p, %p : tensor<3x3xf32>, tensor<3x3xf32>) outs(%z : tensor<3x3xf32>) -> tensor<3x3xf32>
  return %p, %q : tensor<3x3xf32>, tensor<3x3xf32>
}
// -----
func.func @output_is_also_an_input(%a: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %x = arith.addf %a, %a : tensor<3x3xf32>
  %p = linalg.matmul ins(%x, %a : tensor<3x3xf32>, tensor<3x3xf32>) outs(%x : tensor<3x3xf32>) -> tensor<3x3xf32>
  return %p : tensor<3x3xf32>
}
// -----
func.func @user_maps(%a: tensor<4x2xf32>, %b: tensor<4xf32>, %c: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %p = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (m, n)>]
    ins(%a, %b : tensor<4x2xf32>, tensor<4xf32>) outs(%c : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %p : tensor<2x3xf32>
}
// -----
func.func @reduction_outermost(%a: tensor<4x2xf16>, %b: tensor<3x4xf16>, %c: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %p = linalg.contract indexing_maps = [affine_map<(k, m, n) -> (k, m)>, affine_map<(k, m, n) -> (n, k)>, affine_map<(k, m, n) -> (n, m)>]
    ins(%a, %b : tensor<4x2xf16>, tensor<3x4xf16>) outs(%c : tensor<3x2xf32>) -> tensor<3x2xf32>
  return %p : tensor<3x2xf32>
}
// -----
func.func @casts(%c: tensor<2x2xi32>, %f: tensor<2x2xf32>) -> (tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x2xf32>) {
  %a = arith.constant dense<[[-3, 100], [-128, 7]]> : tensor<2x2xi8>
  %s = linalg.matmul ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>) outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  %u = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>)
    outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  %g = linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%a : tensor<2x2xi8>) outs(%f : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %s, %u, %g : tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x2xf32>
}
// -----
func.func @booleans(%x: tensor<3x3xf32>, %y: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %t = arith.cmpf ogt, %x, %y : tensor<3x3xf32>
  %no = arith.constant dense<false> : tensor<3x3xi1>
  %p = linalg.matmul ins(%t, %t : tensor<3x3xi1>, tensor<3x3xi1>) outs(%no : tensor<3x3xi1>) -> tensor<3x3xi1>
  %r = linalg.select ins(%p, %x, %y : tensor<3x3xi1>, tensor<3x3xf32>, tensor<3x3xf32>) outs(%x : tensor<3x3xf32>) -> tensor<3x3xf32>
  return %r : tensor<3x3xf32>
}
// -----
func.func @elementwise(%x: tensor<2x3xf32>, %y: tensor<3x2xf32>, %b: tensor<3xf32>) -> tensor<2x3xf32> {
  %d = linalg.elementwise kind=#linalg.elementwise_kind<sub>
    indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]
    ins(%y, %b : tensor<3x2xf32>, tensor<3xf32>) outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
  %m = linalg.elementwise kind=#linalg.elementwise_kind<max_signed> ins(%d, %x : tensor<2x3xf32>, tensor<2x3xf32>)
    outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
  %r = linalg.elementwise kind=#linalg.elementwise_kind<square> ins(%m : tensor<2x3xf32>) outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}
// -----
func.func @map_reduce_broadcast_transpose(%x: tensor<2x3x4xf32>, %y: tensor<3xf32>, %s: tensor<f32>)
    -> (tensor<3x4x2xf32>, tensor<3xf32>, tensor<f32>) {
  %b = linalg.broadcast ins(%y : tensor<3xf32>) outs(%x : tensor<2x3x4xf32>) dimensions = [0, 2]
  %m = linalg.map { arith.divf } ins(%x, %b : tensor<2x3x4xf32>, tensor<2x3x4xf32>) outs(%x : tensor<2x3x4xf32>)
  %r = linalg.reduce { arith.subf } ins(%m : tensor<2x3x4xf32>) outs(%y : tensor<3xf32>) dimensions = [0, 2]
  %all = linalg.reduce ins(%r : tensor<3xf32>) outs(%s : tensor<f32>) dimensions = [0] (%in: f32, %out: f32) {
    %d = arith.subf %in, %out : f32
    linalg.yield %d : f32
  }
  %e = tensor.empty() : tensor<3x4x2xf32>
  %t = linalg.transpose ins(%m : tensor<2x3x4xf32>) outs(%e : tensor<3x4x2xf32>) permutation = [1, 2, 0]
  return %t, %r, %all : tensor<3x4x2xf32>, tensor<3xf32>, tensor<f32>
}
// -----
func.func @arg_max(%x: tensor<?x?xf32>, %low: tensor<?xf32>, %at: tensor<?xi64>) -> (tensor<?xf32>, tensor<?xi64>) {
  %r:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (j)>],
      iterator_types = ["reduction", "parallel"]}
      ins(%x : tensor<?x?xf32>) outs(%low, %at : tensor<?xf32>, tensor<?xi64>) {
  ^bb0(%in: f32, %best: f32, %where: i64):
    %i = linalg.index 0 : index
    %here = arith.index_cast %i : index to i64
    %wins = arith.cmpf ogt, %in, %best : f32
    %top = arith.select %wins, %in, %best : f32
    %place = arith.select %wins, %here, %where : i64
    linalg.yield %top, %place : f32, i64
  } -> (tensor<?xf32>, tensor<?xi64>)
  return %r#0, %r#1 : tensor<?xf32>, tensor<?xi64>
}
// -----
func.func @rows_and_columns_at_once(%x: tensor<3x4xf32>, %r: tensor<3xf32>, %c: tensor<4xf32>) -> (tensor<3xf32>, tensor<4xf32>) {
  %s:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>],
      iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<3x4xf32>) outs(%r, %c : tensor<3xf32>, tensor<4xf32>) {
  ^bb0(%in: f32, %row: f32, %column: f32):
    %a = arith.addf %row, %in : f32
    %b = arith.mulf %column, %in : f32
    linalg.yield %a, %b : f32, f32
  } -> (tensor<3xf32>, tensor<4xf32>)
  return %s#0, %s#1 : tensor<3xf32>, tensor<4xf32>
}
// -----
func.func @only_the_diagonal(%x: tensor<3xf32>, %m: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<3xf32>) outs(%m : tensor<3x3xf32>) {
  ^bb0(%in: f32, %out: f32):
    %s = arith.addf %in, %out : f32
    linalg.yield %s : f32
  } -> tensor<3x3xf32>
  return %r : tensor<3x3xf32>
}
// -----
func.func @gather_from_the_output(%ids: tensor<5xi32>, %x: tensor<5xf32>) -> tensor<5xf32> {
  %t = arith.mulf %x, %x : tensor<5xf32>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%ids : tensor<5xi32>) outs(%t : tensor<5xf32>) {
  ^bb0(%id: i32, %out: f32):
    %i = arith.index_cast %id : i32 to index
    %v = tensor.extract %t[%i] : tensor<5xf32>
    %s = arith.addf %v, %out : f32
    linalg.yield %s : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}
// -----
func.func @on_memrefs(%a: memref<?x?xf64>, %x: memref<?xf64>, %y: memref<?xf64>, %s: memref<f64>, %r: memref<3x4xf32>) {
  linalg.matvec ins(%a, %x : memref<?x?xf64>, memref<?xf64>) outs(%y : memref<?xf64>)
  %low = arith.constant -2.5 : f64
  %high = arith.constant 7.0 : f64
  %seed = arith.constant 42 : i32
  linalg.fill ins(%low : f64) outs(%s : memref<f64>)
  linalg.dot ins(%y, %y : memref<?xf64>, memref<?xf64>) outs(%s : memref<f64>)
  linalg.fill_rng_2d ins(%low, %high, %seed : f64, f64, i32) outs(%r : memref<3x4xf32>)
  return
}
