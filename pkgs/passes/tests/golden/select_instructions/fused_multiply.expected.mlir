module {
  func.func @kernel(%arg0: vector<[2]xf32>, %arg1: vector<[2]xf32>) -> (vector<[2]xf32>, vector<[2]xf32>, vector<[2]xf32>) {
    %0 = arith.mulf %arg0, %arg0 : vector<[2]xf32>
    %1 = llvm.inline_asm "vsetvli t0, x0, e32, m1, ta, ma\0A.insn r 0xb, 0, 1, $0, $2, $1", "=^vr,^vr,^vr,~{x5},~{vl},~{vtype}" %arg0, %arg1 : (vector<[2]xf32>, vector<[2]xf32>) -> vector<[2]xf32>
    %2 = llvm.inline_asm "vsetvli t0, x0, e32, m1, ta, ma\0A.insn r 0xb, 0, 1, $0, $2, $1", "=^vr,^vr,^vr,~{x5},~{vl},~{vtype}" %1, %arg0 : (vector<[2]xf32>, vector<[2]xf32>) -> vector<[2]xf32>
    %3 = llvm.inline_asm "vsetvli t0, x0, e32, m1, ta, ma\0A.insn r 0xb, 0, 1, $0, $2, $1", "=^vr,^vr,^vr,~{x5},~{vl},~{vtype}" %2, %arg1 : (vector<[2]xf32>, vector<[2]xf32>) -> vector<[2]xf32>
    return %0, %2, %3 : vector<[2]xf32>, vector<[2]xf32>, vector<[2]xf32>
  }
}
