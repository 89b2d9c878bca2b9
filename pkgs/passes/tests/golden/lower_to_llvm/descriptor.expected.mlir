module {
  llvm.mlir.global internal constant @descriptor_0(dense<[1, 2]> : tensor<2xi32>) {addr_space = 0 : i32} : !llvm.array<2 x i32>
  llvm.func @kernel() vscale_range(32, 32) attributes {passthrough = [["tune-cpu", "generic-ooo"]]} {
    llvm.return
  }
}
