// Bounds, conditions, subscripts and allocations that the affine dialect cannot say.
memref.global "private" constant @weights : memref<4xf32> = dense<[0.1, 0.2, 0.3, 0.4]>

func.func @ragged(%lengths: memref<8xindex>, %A: memref<8x4xf32>, %B: memref<8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %one = arith.constant 1.0 : f32
  %w = memref.get_global @weights : memref<4xf32>
  scf.for %i = %c0 to %c8 step %c1 {
    %raw = memref.load %lengths[%i] : memref<8xindex>
    %n = arith.remui %raw, %c4 : index
    %row = memref.alloc(%n) : memref<?xf32>
    scf.for %j = %c0 to %n step %c1 {
      %a = memref.load %A[%i, %j] : memref<8x4xf32>
      %b = memref.load %w[%n] : memref<4xf32>
      %p = arith.mulf %a, %b : f32
      memref.store %p, %row[%j] : memref<?xf32>
    }
    %sum = scf.for %j = %c0 to %n step %c1 iter_args(%acc = %one) -> f32 {
      %p = memref.load %row[%j] : memref<?xf32>
      %large = arith.cmpf ogt, %p, %acc : f32
      %next = scf.if %large -> f32 {
        scf.yield %p : f32
      } else {
        %s = arith.addf %acc, %p : f32
        scf.yield %s : f32
      }
      scf.yield %next : f32
    }
    memref.dealloc %row : memref<?xf32>
    memref.store %sum, %B[%i] : memref<8xf32>
  }
  return
}

func.func @swapping(%A: memref<9xi64>) -> (i64, i64) {
  %a0 = arith.constant 1 : i64
  %b0 = arith.constant -2 : i64
  %r:2 = affine.for %i = 0 to 9 step 2 iter_args(%a = %a0, %b = %b0) -> (i64, i64) {
    %x = affine.load %A[%i] : memref<9xi64>
    %s = arith.addi %a, %x : i64
    affine.yield %b, %s : i64, i64
  }
  affine.for %i = 0 to 9 {
    affine.if affine_set<(d0) : (d0 mod 3 == 0)>(%i) {
      affine.store %r#0, %A[%i] : memref<9xi64>
    } else {
      affine.store %r#1, %A[%i] : memref<9xi64>
    }
  }
  return %r#1, %r#0 : i64, i64
}

func.func @rows_of_any_length(%A: memref<?x?xf64>, %n: index) -> memref<4xf64> {
  %R = memref.alloc() : memref<4xf64>
  affine.for %i = 0 to 4 {
    %row = memref.alloc(%n) : memref<?xf64>
    affine.for %j = 0 to %n {
      %a = affine.load %A[%i, %j] : memref<?x?xf64>
      affine.store %a, %row[%j] : memref<?xf64>
    }
    affine.for %j = 1 to %n {
      %a = affine.load %row[%j - 1] : memref<?xf64>
      affine.store %a, %A[%i, %j] : memref<?x?xf64>
    }
    %a = affine.load %A[%i, 0] : memref<?x?xf64>
    affine.store %a, %R[%i] : memref<4xf64>
  }
  return %R : memref<4xf64>
}

func.func @pointer(%A: memref<12xf32>, %B: memref<3x4xf32>) {
  %p = memref.cast %A : memref<12xf32> to memref<*xf32>
  func.call @through_pointer(%p, %B) : (memref<*xf32>, memref<3x4xf32>) -> ()
  return
}

func.func private @through_pointer(%p: memref<*xf32>, %B: memref<3x4xf32>) {
  %A = memref.reinterpret_cast %p to offset: [0], sizes: [3, 4], strides: [1, 3]
    : memref<*xf32> to memref<3x4xf32, strided<[1, 3]>>
  affine.parallel (%i, %j) = (0, 0) to (3, 4) {
    %a = affine.load %A[%i, %j] : memref<3x4xf32, strided<[1, 3]>>
    affine.store %a, %B[%i, %j] : memref<3x4xf32>
  }
  return
}
