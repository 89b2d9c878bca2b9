// Each loop carries the pointers that move with it, and a pointer steps right after each access.
memref.global @spad_x : memref<1x16384xf32> = uninitialized {alignment = 32 : i64}
memref.global @spad_y : memref<1x16384xf32> = uninitialized {alignment = 32 : i64}
func.func @kernel(%start: index) {
  %x = memref.get_global @spad_x : memref<1x16384xf32>
  %y = memref.get_global @spad_y : memref<1x16384xf32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c512 = arith.constant 512 : index
  %c1024 = arith.constant 1024 : index
  %c4096 = arith.constant 4096 : index
  "togsim.compute"() ({
    scf.for %i = %c0 to %c4 step %c1 {
      %row = arith.muli %i, %c4096 : index
      scf.for %j = %c1 to %c4 step %c1 {
        %column = arith.muli %j, %c1024 : index
        %first = arith.addi %row, %column : index
        %second = arith.addi %first, %c512 : index
        %a = "togsim.load"(%x, %c0, %first) : (memref<1x16384xf32>, index, index) -> vector<[8]xf32>
        %b = "togsim.load"(%x, %c0, %second) : (memref<1x16384xf32>, index, index) -> vector<[8]xf32>
        %sum = arith.addf %a, %b : vector<[8]xf32>
        %at = arith.addi %start, %column : index
        "togsim.store"(%y, %c0, %at, %sum) : (memref<1x16384xf32>, index, index, vector<[8]xf32>) -> ()
      }
    }
    "togsim.end"() : () -> ()
  }) : () -> ()
  return
}
