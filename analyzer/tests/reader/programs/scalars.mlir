// Conversions, constants at the edges of their types, and operations whose names differ from their kind's.
func.func @integers(%A: memref<8xi32>, %B: memref<8xi64>, %C: memref<8xi8>, %flag: i1) {
  %lowest = arith.constant -9223372036854775808 : i64
  %three = arith.constant 3 : i32
  %minus = arith.constant -7 : i8
  affine.for %i = 0 to 8 {
    %a = affine.load %A[%i] : memref<8xi32>
    %0 = arith.shli %a, %three : i32
    %1 = arith.shrui %0, %three : i32
    %2 = arith.shrsi %0, %three : i32
    %3 = arith.xori %1, %three : i32
    %4 = arith.ori %3, %2 : i32
    %5 = arith.andi %4, %0 : i32
    %6 = math.ctlz %4 : i32
    %7 = math.ctpop %6 : i32
    %8 = math.cttz %5 : i32
    %9 = arith.maxui %7, %8 : i32
    %10 = arith.floordivsi %9, %three : i32
    %11 = arith.extui %10 : i32 to i64
    %12 = arith.addi %11, %lowest : i64
    affine.store %12, %B[%i] : memref<8xi64>
    %13 = arith.index_castui %i : index to i8
    %14 = arith.muli %13, %minus : i8
    %15 = math.absi %14 : i8
    %16 = arith.cmpi ult, %14, %15 : i8
    %17 = arith.xori %16, %flag : i1
    %18 = arith.select %17, %14, %15 : i8
    affine.store %18, %C[%i] : memref<8xi8>
  }
  return
}

func.func @floats(%A: memref<8xf32>, %B: memref<8xf64>, %C: memref<8xi32>, %x: f32) {
  %tenth = arith.constant 0.1 : f32
  %tiny = arith.constant 1.0e-45 : f32
  affine.for %i = 0 to 8 {
    %lowest = arith.constant 0xFF800000 : f32
    %negative_zero = arith.constant -0.0 : f32
    %third = arith.constant 0.33333333333333331 : f64
    %huge = arith.constant 1.0e300 : f64
    %half = arith.constant 0.1 : f16
    %a = affine.load %A[%i] : memref<8xf32>
    %0 = math.fma %a, %tenth, %x : f32
    %1 = arith.maxnumf %0, %lowest : f32
    %2 = math.copysign %1, %negative_zero : f32
    %3 = arith.negf %2 : f32
    %4 = math.rsqrt %3 : f32
    %5 = math.powf %4, %x : f32
    %6 = arith.extf %half : f16 to f32
    %7 = arith.addf %5, %6 : f32
    %8 = math.roundeven %7 : f32
    %9 = arith.subf %8, %tiny : f32
    affine.store %9, %A[%i] : memref<8xf32>
    %10 = arith.extf %7 : f32 to f64
    %11 = arith.mulf %10, %third : f64
    %12 = arith.divf %11, %huge : f64
    affine.store %12, %B[%i] : memref<8xf64>
    %13 = arith.bitcast %7 : f32 to i32
    %14 = arith.fptoui %3 : f32 to i32
    %15 = arith.subi %13, %14 : i32
    affine.store %15, %C[%i] : memref<8xi32>
  }
  return
}
