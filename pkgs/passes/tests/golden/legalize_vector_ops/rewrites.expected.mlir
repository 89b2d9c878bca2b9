module {
  func.func @kernel(%arg0: vector<[2]xi32>, %arg1: vector<[2]xi32>, %arg2: vector<[2]xi8>) -> (vector<[2]xi32>, vector<[2]xi8>) {
    %0 = arith.ori %arg0, %arg1 : vector<[2]xi32>
    %1 = llvm.inline_asm "", "=^vr,0" %0 : (vector<[2]xi32>) -> vector<[2]xi32>
    %2 = arith.andi %arg0, %arg1 : vector<[2]xi32>
    %3 = llvm.inline_asm "", "=^vr,0" %2 : (vector<[2]xi32>) -> vector<[2]xi32>
    %4 = arith.subi %1, %3 : vector<[2]xi32>
    %5 = arith.shrsi %arg2, %arg2 : vector<[2]xi8>
    %6 = arith.extui %5 : vector<[2]xi8> to vector<[2]xi16>
    %7 = llvm.inline_asm "", "=^vr,0" %6 : (vector<[2]xi16>) -> vector<[2]xi16>
    %8 = arith.extui %arg2 : vector<[2]xi8> to vector<[2]xi16>
    %9 = llvm.inline_asm "", "=^vr,0" %8 : (vector<[2]xi16>) -> vector<[2]xi16>
    %10 = arith.shrui %7, %9 : vector<[2]xi16>
    %11 = llvm.inline_asm "", "=^vr,0" %10 : (vector<[2]xi16>) -> vector<[2]xi16>
    %12 = arith.trunci %11 : vector<[2]xi16> to vector<[2]xi8>
    return %4, %12 : vector<[2]xi32>, vector<[2]xi8>
  }
}
