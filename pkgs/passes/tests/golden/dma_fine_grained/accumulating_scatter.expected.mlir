module {
  memref.global @spad_tile : memref<4x16xf32> = uninitialized
  memref.global @spad_rows : memref<1x32xi32> = uninitialized
  func.func @kernel(%arg0: memref<160xf32>) {
    %c0 = arith.constant 0 : index
    %0 = memref.get_global @spad_tile : memref<4x16xf32>
    %1 = memref.get_global @spad_rows : memref<1x32xi32>
    %2 = "togsim.tag"() {count = 4 : i64} : () -> index
    %c0_0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    scf.for %arg1 = %c0_0 to %c2 step %c1 {
      %c0_1 = arith.constant 0 : index
      %c2_2 = arith.constant 2 : index
      %c1_3 = arith.constant 1 : index
      scf.for %arg2 = %c0_1 to %c2_2 step %c1_3 {
        %c8 = arith.constant 8 : index
        %3 = arith.muli %arg1, %c8 : index
        %c4 = arith.constant 4 : index
        %4 = arith.muli %3, %c4 : index
        %c2_4 = arith.constant 2 : index
        %5 = arith.muli %arg2, %c2_4 : index
        %c8_5 = arith.constant 8 : index
        %6 = arith.muli %5, %c8_5 : index
        %7 = arith.addi %4, %6 : index
        %c16 = arith.constant 16 : index
        %8 = arith.divui %7, %c16 : index
        %c16_6 = arith.constant 16 : index
        %9 = arith.divui %7, %c16_6 : index
        %c16_7 = arith.constant 16 : index
        %10 = arith.remui %7, %c16_7 : index
        %c0_8 = arith.constant 0 : index
        "togsim.transfer"(%arg0, %3, %0, %9, %10, %2, %8, %1, %c0_8, %6) {accumulate = true, async = true, channel = 3 : i64, direction = "store", dram_strides = array<i64: 0, 1>, extents = array<i64: 2, 8>, fill = 0 : i64, indirect = true, lane_axis = 1 : i64, lane_stride = 1 : i64, masked_axes = array<i64>, offset_stride = 16 : i64, shared_axes = array<i64: 1>, slot_strides = array<i64: 1, 4>} : (memref<160xf32>, index, memref<4x16xf32>, index, index, index, index, memref<1x32xi32>, index, index) -> ()
      }
    }
    return
  }
}
