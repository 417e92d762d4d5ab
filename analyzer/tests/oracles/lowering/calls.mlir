// The callee updates its argument, which the first call must not do in place, and the second may.
func.func @twice(%x: tensor<6xf32>, %v: f32) -> (tensor<6xf32>, tensor<6xf32>) {
  %t = math.exp %x : tensor<6xf32>
  %a = call @patch(%t, %v) : (tensor<6xf32>, f32) -> tensor<6xf32>
  %b = arith.addf %a, %t : tensor<6xf32>
  %c = call @patch(%b, %v) : (tensor<6xf32>, f32) -> tensor<6xf32>
  return %a, %c : tensor<6xf32>, tensor<6xf32>
}
func.func private @patch(%t: tensor<6xf32>, %v: f32) -> tensor<6xf32> {
  %c2 = arith.constant 2 : index
  %r = tensor.insert %v into %t[%c2] : tensor<6xf32>
  return %r : tensor<6xf32>
}
// -----
// One tensor under two names, one that the caller still reads through a slice, and a result that is an argument.
func.func @shared(%x: tensor<6xf32>, %v: f32) -> (tensor<6xf32>, tensor<3xf32>, tensor<6xf32>) {
  %t = math.exp %x : tensor<6xf32>
  %a:2 = call @patch_first(%t, %t, %v) : (tensor<6xf32>, tensor<6xf32>, f32) -> (tensor<6xf32>, tensor<6xf32>)
  %front = tensor.extract_slice %a#0[0] [3] [1] : tensor<6xf32> to tensor<3xf32>
  %w = arith.negf %v : f32
  %b:2 = call @patch_first(%a#0, %a#1, %w) : (tensor<6xf32>, tensor<6xf32>, f32) -> (tensor<6xf32>, tensor<6xf32>)
  %c = arith.negf %front : tensor<3xf32>
  return %b#0, %c, %b#1 : tensor<6xf32>, tensor<3xf32>, tensor<6xf32>
}
func.func private @patch_first(%s: tensor<6xf32>, %t: tensor<6xf32>, %v: f32) -> (tensor<6xf32>, tensor<6xf32>) {
  %c2 = arith.constant 2 : index
  %r = tensor.insert %v into %s[%c2] : tensor<6xf32>
  %sum = arith.addf %r, %t : tensor<6xf32>
  return %sum, %t : tensor<6xf32>, tensor<6xf32>
}
// -----
// Every iteration hands the callee the same tensor.
func.func @in_a_loop(%x: tensor<6xf32>) -> tensor<6xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %t = math.exp %x : tensor<6xf32>
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %x) -> tensor<6xf32> {
    %p:2 = func.call @clear(%t, %i) : (tensor<6xf32>, index) -> (tensor<6xf32>, f32)
    %old = tensor.splat %p#1 : tensor<6xf32>
    %scaled = arith.mulf %p#0, %old : tensor<6xf32>
    %next = arith.addf %sum, %scaled : tensor<6xf32>
    scf.yield %next : tensor<6xf32>
  }
  return %r : tensor<6xf32>
}
func.func private @clear(%t: tensor<6xf32>, %i: index) -> (tensor<6xf32>, f32) {
  %zero = arith.constant 0.0 : f32
  %old = tensor.extract %t[%i] : tensor<6xf32>
  %r = tensor.insert %zero into %t[%i] : tensor<6xf32>
  return %r, %old : tensor<6xf32>, f32
}
// -----
// Each call has scratch of its own, and the second one's arguments are the same memory.
func.func @on_memrefs(%x: memref<8xf32>, %y: memref<8xf32>) {
  call @reverse(%x, %y) : (memref<8xf32>, memref<8xf32>) -> ()
  call @reverse(%y, %y) : (memref<8xf32>, memref<8xf32>) -> ()
  affine.for %i = 0 to 8 {
    %v = affine.load %y[%i] : memref<8xf32>
    affine.store %v, %x[%i] : memref<8xf32>
  }
  return
}
func.func private @reverse(%in: memref<8xf32>, %out: memref<8xf32>) {
  %t = memref.alloc() : memref<8xf32>
  affine.for %i = 0 to 8 {
    %v = affine.load %in[7 - %i] : memref<8xf32>
    %w = math.sqrt %v : f32
    affine.store %w, %t[%i] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %t[%i] : memref<8xf32>
    affine.store %v, %out[%i] : memref<8xf32>
  }
  memref.dealloc %t : memref<8xf32>
  return
}
// -----
// The condition hands its values on in another order, and the counter is read after a last step that overshoots.
func.func @counted_while(%m: memref<12xf32>, %first: f32) -> (f32, index) {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c11 = arith.constant 11 : index
  %r:3 = scf.while (%i = %c1, %sum = %first, %end = %c11) : (index, f32, index) -> (f32, index, index) {
    %goes_on = arith.cmpi slt, %i, %end : index
    scf.condition(%goes_on) %sum, %end, %i : f32, index, index
  } do {
  ^bb0(%sum: f32, %end: index, %i: index):
    %v = memref.load %m[%i] : memref<12xf32>
    %more = arith.addf %sum, %v : f32
    memref.store %more, %m[%i] : memref<12xf32>
    %next = arith.addi %i, %c3 : index
    scf.yield %next, %more, %end : index, f32, index
  }
  affine.for %i = 0 to 12 {
    %v = affine.load %m[%i] : memref<12xf32>
    %w = arith.mulf %v, %v : f32
    affine.store %w, %m[%i] : memref<12xf32>
  }
  return %r#0, %r#2 : f32, index
}
// -----
func.func @while_that_never_starts(%m: memref<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %nine = arith.constant 9 : i32
  %r = scf.while (%i = %nine) : (i32) -> i32 {
    %five = arith.constant 5 : i32
    %goes_on = arith.cmpi sgt, %five, %i : i32
    scf.condition(%goes_on) %i : i32
  } do {
  ^bb0(%i: i32):
    memref.store %i, %m[%c0] : memref<4xi32>
    %next = arith.addi %one, %i : i32
    scf.yield %next : i32
  }
  return %r : i32
}
// -----
// Two views share half of their bytes, and a third is apart.
func.func @pool(%x: memref<8xf32>, %y: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c48 = arith.constant 48 : index
  %pool = memref.alloc() : memref<128xi8>
  %a = memref.view %pool[%c0][] : memref<128xi8> to memref<8xf32>
  %b = memref.view %pool[%c16][] : memref<128xi8> to memref<2x4xf32>
  %c = memref.view %pool[%c48][] : memref<128xi8> to memref<8xf64>
  affine.for %i = 0 to 8 {
    %v = affine.load %x[%i] : memref<8xf32>
    affine.store %v, %a[%i] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %y[%i] : memref<8xf32>
    %w = arith.extf %v : f32 to f64
    affine.store %v, %b[%i floordiv 4, %i mod 4] : memref<2x4xf32>
    affine.store %w, %c[%i] : memref<8xf64>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %a[%i] : memref<8xf32>
    %w = affine.load %c[%i] : memref<8xf64>
    %n = arith.truncf %w : f64 to f32
    %s = arith.addf %v, %n : f32
    affine.store %s, %y[%i] : memref<8xf32>
  }
  memref.dealloc %pool : memref<128xi8>
  return
}
// -----
// A call that stays sees the views of a pool.
func.func @pool_and_call(%x: memref<8xf32>, %y: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c96 = arith.constant 96 : index
  %c64 = arith.constant 64 : index
  %pool = memref.alloc() : memref<128xi8>
  %a = memref.view %pool[%c0][] : memref<128xi8> to memref<8xf32>
  %b = memref.view %pool[%c96][] : memref<128xi8> to memref<8xf32>
  %c = memref.view %pool[%c64][] : memref<128xi8> to memref<8xf32>
  affine.for %i = 0 to 8 {
    %v = affine.load %x[%i] : memref<8xf32>
    affine.store %v, %c[%i] : memref<8xf32>
  }
  affine.for %i = 0 to 8 {
    %v = affine.load %c[%i] : memref<8xf32>
    affine.store %v, %a[%i] : memref<8xf32>
  }
  call @mirror(%c, %b) {no_inline} : (memref<8xf32>, memref<8xf32>) -> ()
  linalg.add ins(%a, %c : memref<8xf32>, memref<8xf32>) outs(%y : memref<8xf32>)
  memref.dealloc %pool : memref<128xi8>
  return
}
func.func private @mirror(%in: memref<8xf32>, %out: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %v = affine.load %in[7 - %i] : memref<8xf32>
    affine.store %v, %out[%i] : memref<8xf32>
  }
  return
}
// -----
// The callee names a global, and has been fused before.
func.func @through_buffers(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %t = math.exp %x : tensor<4xf32>
  %a = call @weigh(%t) : (tensor<4xf32>) -> tensor<4xf32>
  %b = call @weigh(%a) : (tensor<4xf32>) -> tensor<4xf32>
  %c = arith.addf %b, %t : tensor<4xf32>
  return %a, %c : tensor<4xf32>, tensor<4xf32>
}
memref.global "private" constant @weights : memref<4xf32> = dense<[1.0, 2.0, 3.0, 4.0]>
func.func private @weigh(%t: tensor<4xf32>) -> tensor<4xf32> {
  %in = bufferization.to_buffer %t read_only : tensor<4xf32> to memref<4xf32>
  %weights = memref.get_global @weights : memref<4xf32>
  %out = memref.alloc() : memref<4xf32>
  affine.for %i = 0 to 4 {
    %v = affine.load %in[%i] : memref<4xf32>
    %w = affine.load %weights[%i] : memref<4xf32>
    %p = arith.mulf %v, %w : f32
    affine.store %p, %out[%i] : memref<4xf32>
  }
  %r = bufferization.to_tensor %out restrict writable : memref<4xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}
