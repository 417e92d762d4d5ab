// Operations that keep their text inside loops that are written anew.
func.func private @cosf(f32) -> f32

func.func private @scale(%row: memref<8xf32, strided<[1], offset: ?>>, %by: f32) -> f32 {
  affine.for %i = 0 to 8 {
    %0 = affine.load %row[%i] : memref<8xf32, strided<[1], offset: ?>>
    %1 = arith.mulf %0, %by : f32
    affine.store %1, %row[%i] : memref<8xf32, strided<[1], offset: ?>>
  }
  %first = affine.load %row[0] : memref<8xf32, strided<[1], offset: ?>>
  return %first : f32
}

func.func @views_and_results(%A: memref<6x8xf32>, %B: memref<6xf32>, %n: i32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %T = memref.alloc() : memref<6xf32>
  %sum = affine.for %i = 0 to 6 iter_args(%acc = %zero) -> f32 {
    %back = affine.apply affine_map<(d0) -> (5 - d0)>(%i)
    %row = memref.subview %A[%back, 0] [1, 8] [1, 1] : memref<6x8xf32> to memref<8xf32, strided<[1], offset: ?>>
    %k = arith.index_cast %i : index to i32
    %m = arith.muli %k, %n : i32
    %by = arith.sitofp %m : i32 to f32
    %0 = func.call @scale(%row, %by) : (memref<8xf32, strided<[1], offset: ?>>, f32) -> f32
    %1 = func.call @cosf(%0) : (f32) -> f32
    %wide:2 = arith.mulsi_extended %k, %n : i32
    %2 = arith.sitofp %wide#0 : i32 to f32
    %3 = arith.addf %1, %2 : f32
    affine.store %3, %T[%i] : memref<6xf32>
    %4 = arith.addf %acc, %3 : f32
    affine.yield %4 : f32
  }
  affine.for %i = 0 to 6 {
    %0 = affine.load %T[%i] : memref<6xf32>
    %1 = arith.divf %0, %sum : f32
    affine.store %1, %B[%i] : memref<6xf32>
  }
  memref.dealloc %T : memref<6xf32>
  return %sum : f32
}

func.func @while_around_loops(%A: memref<16xi32>, %B: memref<16xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %T = memref.alloca() : memref<16xi32>
  affine.for %i = 0 to 16 {
    %0 = affine.load %A[%i] : memref<16xi32>
    affine.store %0, %T[15 - %i] : memref<16xi32>
  }
  %end = scf.while (%at = %c0) : (index) -> index {
    %more = arith.cmpi slt, %at, %c9 : index
    scf.condition(%more) %at : index
  } do {
  ^bb0(%i: index):
    %0 = memref.load %T[%i] : memref<16xi32>
    %1 = arith.addi %0, %0 : i32
    memref.store %1, %T[%i] : memref<16xi32>
    %2 = arith.addi %i, %c1 : index
    scf.yield %2 : index
  }
  affine.for %i = 0 to %end {
    %0 = affine.load %T[%i] : memref<16xi32>
    affine.store %0, %B[%i] : memref<16xi32>
  }
  return
}
