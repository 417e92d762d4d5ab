// Each constant has its sign extended.
func.func @f(%a: memref<8xi32>, %o: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %c = llvm.mlir.constant(-1 : i8) : i32
    %d = llvm.mlir.constant(200 : i8) : i32
    %e = arith.addi %c, %d : i32
    affine.store %e, %a[%i] : memref<8xi32>
  }
  linalg.copy ins(%a : memref<8xi32>) outs(%o : memref<8xi32>)
  return
}
