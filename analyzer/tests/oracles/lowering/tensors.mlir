func.func @reshapes_and_slices(%x: tensor<4x6xf32>) -> (tensor<2x2xf32>, tensor<24xf32>, tensor<3xf32>) {
  %t = arith.mulf %x, %x : tensor<4x6xf32>
  %flat = tensor.collapse_shape %t [[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
  %cube = tensor.expand_shape %flat [[0, 1, 2]] output_shape [3, 2, 4] : tensor<24xf32> into tensor<3x2x4xf32>
  %part = tensor.extract_slice %cube[1, 1, 0] [2, 1, 2] [1, 1, 3] : tensor<3x2x4xf32> to tensor<2x2xf32>
  %line = tensor.collapse_shape %part [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  %tail = tensor.extract_slice %line[1] [3] [1] : tensor<4xf32> to tensor<3xf32>
  return %part, %flat, %tail : tensor<2x2xf32>, tensor<24xf32>, tensor<3xf32>
}
// -----
func.func @dynamic_reshapes(%x: tensor<?x?xf32>) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %twice = arith.addf %flat, %flat : tensor<?xf32>
  %shape = tensor.from_elements %n, %m : tensor<2xindex>
  %other = tensor.reshape %twice(%shape) : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %t = arith.mulf %other, %other : tensor<?x?xf32>
  %r = arith.negf %t : tensor<?x?xf32>
  return %r, %other : tensor<?x?xf32>, tensor<?x?xf32>
}
// -----
func.func @linear_layer_over_merged_dimensions(%x: tensor<?x?x4xf32>, %w: tensor<4x3xf32>, %s: f32)
    -> (tensor<?x?x3xf32>, tensor<?x3xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %x, %c0 : tensor<?x?x4xf32>
  %length = tensor.dim %x, %c1 : tensor<?x?x4xf32>
  %t = arith.negf %x : tensor<?x?x4xf32>
  %rows = tensor.collapse_shape %t [[0, 1], [2]] : tensor<?x?x4xf32> into tensor<?x4xf32>
  %count = arith.muli %batch, %length : index
  %e = tensor.empty(%count) : tensor<?x3xf32>
  %z = linalg.fill ins(%s : f32) outs(%e : tensor<?x3xf32>) -> tensor<?x3xf32>
  %p = linalg.matmul ins(%rows, %w : tensor<?x4xf32>, tensor<4x3xf32>) outs(%z : tensor<?x3xf32>) -> tensor<?x3xf32>
  %all = tensor.dim %p, %c0 : tensor<?x3xf32>
  %each = arith.divsi %all, %batch : index
  %c3 = arith.constant 3 : index
  %shape = tensor.from_elements %batch, %each, %c3 : tensor<3xindex>
  %back = tensor.reshape %p(%shape) : (tensor<?x3xf32>, tensor<3xindex>) -> tensor<?x?x3xf32>
  %r = arith.mulf %back, %back : tensor<?x?x3xf32>
  return %r, %p : tensor<?x?x3xf32>, tensor<?x3xf32>
}
// -----
func.func @four_merged_dimensions(%x: tensor<?x2x?x?xf32>, %y: tensor<?x3x?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %t = arith.negf %x : tensor<?x2x?x?xf32>
  %flat = tensor.collapse_shape %t [[0, 1, 2, 3]] : tensor<?x2x?x?xf32> into tensor<?xf32>
  %r = arith.mulf %flat, %flat : tensor<?xf32>
  %u = arith.negf %y : tensor<?x3x?xf32>
  %v = arith.addf %u, %y : tensor<?x3x?xf32>
  %line = tensor.collapse_shape %v [[0, 1, 2]] : tensor<?x3x?xf32> into tensor<?xf32>
  return %r, %line : tensor<?xf32>, tensor<?xf32>
}
// -----
func.func @updates_leave_old_values(%x: tensor<6xf32>, %y: tensor<2xf32>, %s: f32)
    -> (tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, f32) {
  %c4 = arith.constant 4 : index
  %t = arith.negf %x : tensor<6xf32>
  %view = tensor.extract_slice %t[3] [2] [1] : tensor<6xf32> to tensor<2xf32>
  %a = tensor.insert %s into %t[%c4] : tensor<6xf32>
  %b = tensor.insert_slice %y into %t[%c4] [2] [1] : tensor<2xf32> into tensor<6xf32>
  %c = tensor.insert_slice %view into %t[%c4] [2] [1] : tensor<2xf32> into tensor<6xf32>
  %old = tensor.extract %c[%c4] : tensor<6xf32>
  %d = tensor.insert_slice %y into %x[1] [2] [3] : tensor<2xf32> into tensor<6xf32>
  return %a, %b, %c, %d, %old : tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, tensor<6xf32>, f32
}
// -----
func.func @insert_with_fewer_dimensions(%x: tensor<3x4xf32>, %row: tensor<4xf32>) -> (tensor<3x4xf32>, tensor<1x4x1xf32>) {
  %a = tensor.insert_slice %row into %x[1, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<3x4xf32>
  %e = tensor.empty() : tensor<1x4x1xf32>
  %b = tensor.insert_slice %row into %e[0, 0, 0] [1, 4, 1] [1, 1, 1] : tensor<4xf32> into tensor<1x4x1xf32>
  return %a, %b : tensor<3x4xf32>, tensor<1x4x1xf32>
}
// -----
func.func @pad(%x: tensor<2x?xf32>, %n: index, %s: f32) -> (tensor<5x?xf32>, tensor<3x?xf32>) {
  %a = tensor.pad %x low[1, %n] high[2, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %s : f32
  } : tensor<2x?xf32> to tensor<5x?xf32>
  %b = tensor.pad %x low[0, 2] high[1, 0] {
  ^bb0(%i: index, %j: index):
    %k = arith.subi %i, %j : index
    %w = arith.index_cast %k : index to i32
    %f = arith.sitofp %w : i32 to f32
    tensor.yield %f : f32
  } : tensor<2x?xf32> to tensor<3x?xf32>
  return %a, %b : tensor<5x?xf32>, tensor<3x?xf32>
}
// -----
func.func @concat(%a: tensor<2x3xf32>, %b: tensor<2x?xf32>, %s: f32) -> tensor<2x?xf32> {
  %c = tensor.splat %s : tensor<2x1xf32>
  %r = tensor.concat dim(1) %a, %b, %c, %a : (tensor<2x3xf32>, tensor<2x?xf32>, tensor<2x1xf32>, tensor<2x3xf32>) -> tensor<2x?xf32>
  return %r : tensor<2x?xf32>
}
// -----
func.func @made_from_scalars(%n: index, %a: f32, %b: f32) -> (tensor<?x2xindex>, tensor<3x6xf32>, tensor<2xf32>) {
  %g = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    %k = arith.muli %i, %j : index
    tensor.yield %k : index
  } : tensor<?x2xindex>
  %c = arith.subf %a, %b : f32
  %many = tensor.from_elements %a, %b, %c, %c, %a, %b, %b, %b, %a, %c, %a, %a, %b, %c, %c, %a, %b, %c : tensor<3x6xf32>
  %few = tensor.from_elements %c, %a : tensor<2xf32>
  return %g, %many, %few : tensor<?x2xindex>, tensor<3x6xf32>, tensor<2xf32>
}
// -----
func.func @tiled_loop(%x: tensor<10x4xf32>, %w: tensor<4x3xf32>, %y: tensor<10x3xf32>) -> tensor<10x3xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %r = scf.for %i = %c0 to %c10 step %c4 iter_args(%t = %y) -> tensor<10x3xf32> {
    %n = affine.min affine_map<(i) -> (10 - i, 4)>(%i)
    %in = tensor.extract_slice %x[%i, 0] [%n, 4] [1, 1] : tensor<10x4xf32> to tensor<?x4xf32>
    %out = tensor.extract_slice %t[%i, 0] [%n, 3] [1, 1] : tensor<10x3xf32> to tensor<?x3xf32>
    %p = linalg.matmul ins(%in, %w : tensor<?x4xf32>, tensor<4x3xf32>) outs(%out : tensor<?x3xf32>) -> tensor<?x3xf32>
    %u = tensor.insert_slice %p into %t[%i, 0] [%n, 3] [1, 1] : tensor<?x3xf32> into tensor<10x3xf32>
    scf.yield %u : tensor<10x3xf32>
  }
  return %r : tensor<10x3xf32>
}
// -----
func.func @start_value_is_read_in_the_loop(%x: tensor<3x3xf32>, %n: index) -> tensor<3x3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = arith.negf %x : tensor<3x3xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %first) -> tensor<3x3xf32> {
    %p = linalg.matmul ins(%first, %x : tensor<3x3xf32>, tensor<3x3xf32>) outs(%t : tensor<3x3xf32>) -> tensor<3x3xf32>
    scf.yield %p : tensor<3x3xf32>
  }
  return %r : tensor<3x3xf32>
}
// -----
func.func @forall(%x: tensor<6x4xf32>, %y: tensor<6x4xf32>) -> tensor<6x4xf32> {
  %r = scf.forall (%i, %j) = (0, 0) to (6, 4) step (3, 2) shared_outs(%t = %y) -> tensor<6x4xf32> {
    %in = tensor.extract_slice %x[%i, %j] [2, 2] [1, 1] : tensor<6x4xf32> to tensor<2x2xf32>
    %out = tensor.extract_slice %t[%i, %j] [2, 2] [1, 1] : tensor<6x4xf32> to tensor<2x2xf32>
    %p = linalg.add ins(%in, %out : tensor<2x2xf32>, tensor<2x2xf32>) outs(%out : tensor<2x2xf32>) -> tensor<2x2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %p into %t[%i, %j] [2, 2] [1, 1] : tensor<2x2xf32> into tensor<6x4xf32>
    }
  }
  return %r : tensor<6x4xf32>
}
// -----
func.func @branch_on_data(%x: tensor<4xf32>, %a: f32, %b: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %c1 = arith.constant 1 : index
  %t = arith.negf %x : tensor<4xf32>
  %less = arith.cmpf one, %a, %b : f32
  %r = scf.if %less -> tensor<4xf32> {
    %u = tensor.insert %a into %t[%c1] : tensor<4xf32>
    scf.yield %u : tensor<4xf32>
  } else {
    scf.yield %t : tensor<4xf32>
  }
  return %r, %t : tensor<4xf32>, tensor<4xf32>
}
// -----
func.func @between_tensors_and_memrefs(%x: tensor<4xf32>, %m: memref<4xf32>, %out: memref<4xf32>, %s: f32)
    -> (tensor<4xf32>, tensor<4xf32>) {
  %c1 = arith.constant 1 : index
  %t = arith.negf %x : tensor<4xf32>
  %b = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  memref.store %s, %b[%c1] : memref<4xf32>
  %changed = bufferization.to_tensor %b restrict : memref<4xf32> to tensor<4xf32>
  %given = bufferization.to_tensor %m restrict : memref<4xf32> to tensor<4xf32>
  %copy = bufferization.alloc_tensor() copy(%given) : tensor<4xf32>
  %sum = arith.addf %changed, %copy : tensor<4xf32>
  bufferization.materialize_in_destination %sum in writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  return %t, %changed : tensor<4xf32>, tensor<4xf32>
}
// -----
func.func @call_on_tensors(%x: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %a = func.call @bump(%x) : (tensor<3xf32>) -> tensor<3xf32>
  %b = func.call @bump(%a) : (tensor<3xf32>) -> tensor<3xf32>
  return %a, %b : tensor<3xf32>, tensor<3xf32>
}
func.func private @bump(%x: tensor<3xf32>) -> tensor<3xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %v = tensor.extract %x[%c0] : tensor<3xf32>
  %w = tensor.extract %x[%c2] : tensor<3xf32>
  %s = arith.addf %v, %w : f32
  %r = tensor.insert %s into %x[%c0] : tensor<3xf32>
  return %r : tensor<3xf32>
}
