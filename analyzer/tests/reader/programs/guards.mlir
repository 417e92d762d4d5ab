// Guards in innermost loops, at their edges and elsewhere.
func.func @border(%A: memref<20x40xf32>, %B: memref<20x40xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 20 {
    affine.for %j = 0 to 40 {
      affine.if affine_set<(d0, d1) : (d0 - 1 >= 0, d1 - 1 >= 0, 37 - d1 >= 0)>(%i, %j) {
        %a = affine.load %A[%i - 1, %j + 2] : memref<20x40xf32>
        affine.store %a, %B[%i, %j] : memref<20x40xf32>
      } else {
        affine.store %zero, %B[%i, %j] : memref<20x40xf32>
      }
    }
  }
  return
}

func.func @symbolic(%A: memref<?xf32>, %B: memref<?xf32>, %n: index, %m: index) -> f32 {
  %zero = arith.constant 0.0 : f32
  %total = affine.for %round = 0 to 2 iter_args(%start = %zero) -> f32 {
    %sum = affine.for %i = 0 to %n iter_args(%acc = %start) -> f32 {
      %a = affine.load %A[%i] : memref<?xf32>
      %next = affine.if affine_set<(d0)[s0] : (d0 * 2 - 3 >= 0, s0 - d0 - 3 >= 0)>(%i)[%m] -> f32 {
        %s = arith.addf %acc, %a : f32
        affine.yield %s : f32
      } else {
        %p = arith.subf %acc, %a : f32
        affine.yield %p : f32
      }
      affine.if affine_set<(d0) : (d0 == 0)>(%i) {
        affine.store %next, %B[0] : memref<?xf32>
      }
      affine.yield %next : f32
    }
    affine.yield %sum : f32
  }
  return %total : f32
}

func.func @halves(%A: memref<2048xf32>, %B: memref<2048xf32>) {
  affine.for %i = 0 to 2048 {
    %a = affine.load %A[%i] : memref<2048xf32>
    affine.if affine_set<(d0) : (1023 - d0 >= 0)>(%i) {
      affine.store %a, %B[%i + 1024] : memref<2048xf32>
    }
    affine.if affine_set<(d0) : (d0 - 1024 >= 0)>(%i) {
      affine.store %a, %B[%i - 1024] : memref<2048xf32>
    }
  }
  return
}
