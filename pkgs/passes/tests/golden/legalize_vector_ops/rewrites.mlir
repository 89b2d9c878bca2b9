// set: vpu_unsupported=xor:int32,shr:uint8
func.func @kernel(%x: vector<[2]xi32>, %y: vector<[2]xi32>, %z: vector<[2]xi8>) -> (vector<[2]xi32>, vector<[2]xi8>) {
  %xor = arith.xori %x, %y : vector<[2]xi32>
  %signed = arith.shrsi %z, %z : vector<[2]xi8>
  %unsigned = arith.shrui %signed, %z : vector<[2]xi8>
  return %xor, %unsigned : vector<[2]xi32>, vector<[2]xi8>
}
