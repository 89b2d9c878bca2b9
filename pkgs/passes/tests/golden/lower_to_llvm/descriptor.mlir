// What is already in the LLVM dialect stays.
llvm.mlir.global internal constant @descriptor_0(dense<[1, 2]> : tensor<2xi32>) : !llvm.array<2 x i32>
func.func @kernel() {
  return
}
