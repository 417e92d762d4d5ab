func.func @carried_values_swap(%n: index, %a: f32, %b: f32) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %a, %y = %b) -> (f32, f32) {
    %s = arith.addf %x, %y : f32
    scf.yield %y, %s : f32, f32
  }
  return %r#0, %r#1 : f32, f32
}
// -----
func.func @steps_and_narrow_counters(%x: memref<40xi32>, %step: index, %n: i32) {
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  scf.for %i = %c1 to %c40 step %step {
    memref.store %n, %x[%i] : memref<40xi32>
  }
  %low = arith.constant -7 : i32
  %two = arith.constant 2 : i32
  %nine = arith.constant 9 : i32
  scf.for %k = %low to %n step %two : i32 {
    %half = arith.divsi %k, %two : i32
    %rest = arith.remsi %k, %nine : i32
    %at = arith.addi %half, %nine : i32
    %i = arith.index_cast %at : i32 to index
    memref.store %rest, %x[%i] : memref<40xi32>
  }
  return
}
// -----
func.func @wrapping_subscripts(%x: memref<256xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c90 = arith.constant 90 : index
  %five = arith.constant 5 : i8
  scf.for %i = %c0 to %c90 step %c1 {
    %k = arith.index_cast %i : index to i8
    %m = arith.muli %k, %five : i8
    %j = arith.index_castui %m : i8 to index
    %v = arith.extsi %m : i8 to i32
    memref.store %v, %x[%j] : memref<256xi32>
  }
  return
}
// -----
func.func @parallel_reductions(%x: memref<4x5xf32>, %s: f32) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %a = scf.parallel (%i, %j) = (%c0, %c0) to (%c4, %c5) step (%c1, %c2) init (%s) -> f32 {
    %v = memref.load %x[%i, %j] : memref<4x5xf32>
    scf.reduce(%v : f32) {
    ^bb0(%l: f32, %r: f32):
      %t = arith.addf %l, %r : f32
      scf.reduce.return %t : f32
    }
  }
  %b = affine.parallel (%i, %j) = (0, 1) to (4, 5) reduce ("maximumf") -> f32 {
    %v = affine.load %x[%i, %j] : memref<4x5xf32>
    affine.yield %v : f32
  }
  return %a, %b : f32, f32
}
// -----
func.func @branches(%x: memref<8xf32>, %d: memref<8xi32>, %s: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant 0 : i32
  %twelve = arith.constant 12 : i32
  scf.for %i = %c0 to %c8 step %c1 {
    %inside = arith.cmpi ugt, %i, %c0 : index
    %left = scf.if %inside -> f32 {
      %j = arith.subi %i, %c1 : index
      %v = memref.load %x[%j] : memref<8xf32>
      scf.yield %v : f32
    } else {
      scf.yield %s : f32
    }
    %k = memref.load %d[%i] : memref<8xi32>
    %odd = arith.trunci %k : i32 to i1
    %bit = arith.extui %odd : i1 to i32
    scf.if %odd {
      %q = arith.divsi %twelve, %bit : i32
      memref.store %q, %d[%i] : memref<8xi32>
      memref.store %left, %x[%i] : memref<8xf32>
    }
    %any = arith.cmpi ne, %k, %zero : i32
    scf.if %any {
      %n = arith.index_cast %k : i32 to index
      scf.for %j = %c0 to %n step %c1 {
        %v = memref.load %x[%j] : memref<8xf32>
        %w = arith.addf %v, %left : f32
        memref.store %w, %x[%j] : memref<8xf32>
      }
    }
  }
  return
}
// -----
func.func @views(%x: memref<4x6xf32>, %y: memref<3x2xf32>) {
  %part = memref.subview %x[1, 0] [2, 3] [2, 2] : memref<4x6xf32> to memref<2x3xf32, strided<[12, 2], offset: 6>>
  %turned = memref.transpose %part (i, j) -> (j, i)
    : memref<2x3xf32, strided<[12, 2], offset: 6>> to memref<3x2xf32, strided<[2, 12], offset: 6>>
  memref.copy %turned, %y : memref<3x2xf32, strided<[2, 12], offset: 6>> to memref<3x2xf32>
  %skewed = memref.reinterpret_cast %x to offset: [2], sizes: [3, 2], strides: [7, 1]
    : memref<4x6xf32> to memref<3x2xf32, strided<[7, 1], offset: 2>>
  linalg.copy ins(%y : memref<3x2xf32>) outs(%skewed : memref<3x2xf32, strided<[7, 1], offset: 2>>)
  return
}
// -----
func.func @strided_metadata(%x: memref<?x6xf32>, %s: f32) -> index {
  %base, %offset, %rows, %columns, %down, %right = memref.extract_strided_metadata %x
    : memref<?x6xf32> -> memref<f32>, index, index, index, index, index
  %column = memref.reinterpret_cast %base to offset: [%right], sizes: [%rows], strides: [%down]
    : memref<f32> to memref<?xf32, strided<[?], offset: ?>>
  linalg.fill ins(%s : f32) outs(%column : memref<?xf32, strided<[?], offset: ?>>)
  %sum = arith.addi %offset, %columns : index
  return %sum : index
}
// -----
func.func @globals_and_calls(%x: memref<4xf32>, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %enough = arith.cmpi sge, %n, %c0 : index
  cf.assert %enough, "negative"
  %any = memref.cast %x : memref<4xf32> to memref<?xf32>
  %a = func.call @weigh(%any) : (memref<?xf32>) -> f32
  %b = func.call @weigh(%any) : (memref<?xf32>) -> f32
  %r = arith.subf %a, %b : f32
  return %r : f32
}
memref.global "private" constant @weights : memref<4xf32> = dense<[1.5, -2.0, 0.25, 3.0]>
memref.global "private" @total : memref<f32> = dense<1.0>
func.func private @weigh(%x: memref<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %w = memref.get_global @weights : memref<4xf32>
  %total = memref.get_global @total : memref<f32>
  affine.for %i = 0 to %n {
    %v = affine.load %x[%i] : memref<?xf32>
    %k = affine.load %w[%i] : memref<4xf32>
    %p = arith.mulf %v, %k : f32
    affine.store %p, %x[%i] : memref<?xf32>
    %old = memref.atomic_rmw addf %p, %total[] : (f32, memref<f32>) -> f32
  }
  %r = affine.load %total[] : memref<f32>
  return %r : f32
}
