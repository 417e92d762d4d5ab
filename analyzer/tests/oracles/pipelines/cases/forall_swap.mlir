// The insertions happen at once, so this is %b - %a.
// Unjudged: LLVM 22 bufferizes it as %b - %b.
func.func @f(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %r:2 = scf.forall (%i) in (8) shared_outs(%x = %a, %y = %b) -> (tensor<8xf32>, tensor<8xf32>) {
    %p = tensor.extract_slice %x[%i] [1] [1] : tensor<8xf32> to tensor<1xf32>
    %q = tensor.extract_slice %y[%i] [1] [1] : tensor<8xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %q into %x[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
      tensor.parallel_insert_slice %p into %y[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  }
  %d = arith.subf %r#0, %r#1 : tensor<8xf32>
  return %d : tensor<8xf32>
}
