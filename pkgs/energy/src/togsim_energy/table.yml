# What events cost in energy, and parts of a chip in area. docs/energy.md explains how the entries are used.
#
# "Ten Lessons" is Table 2 of Jouppi et al., "Ten Lessons From Three Generations Shaped Google's TPUv4i" (ISCA 2021).
# Its 45 nm column is Horowitz's (ISSCC 2014). The areas by Horowitz, and the shares of the TPUv4i's die, are as others
# quote them. NeuSim and Accelergy are models, not measurements.

# A multiply-accumulate in an array: the multiply, the accumulator's add, and the registers that pass on an input and
# a 4-byte sum.
mac_int4_pj:
  7nm: 0.308
  45nm: 0.79
  source: Estimated as a quarter of Ten Lessons' int8 multiply, and its int32 add; 4 bytes at register_byte_pj
mac_int8_pj:
  7nm: 0.425
  45nm: 1.07
  source: Ten Lessons, an int8 multiply and an int32 add; 5 bytes at register_byte_pj
mac_fp8_pj:
  7nm: 0.758
  45nm: 1.84
  source: Estimated as a quarter of the bf16 multiply, for half the significand, and an fp32 add; 5 bytes at register_byte_pj
mac_mxfp8_pj:
  7nm: 0.758
  45nm: 1.84
  source: Taken as fp8's, since a block's scale only adds exponents
mac_mxfp4_pj:
  7nm: 0.653
  45nm: 1.56
  source: Estimated as a sixteenth of the bf16 multiply, and an fp32 add; 4 bytes at register_byte_pj
mac_nvfp4_pj:
  7nm: 0.735
  45nm: 1.79
  source: Estimated as mxfp4's, and an fp32 multiply for each block of 16
mac_bfloat16_pj:
  7nm: 0.98
  45nm: 2.5
  source: Ten Lessons, a bf16 multiply (at 45 nm, scaled as fp16's) and an fp32 add; 6 bytes at register_byte_pj
mac_float16_pj:
  7nm: 1.11
  45nm: 2.92
  source: Ten Lessons, an fp16 multiply and an fp32 add; 6 bytes at register_byte_pj
mac_float32_pj:
  7nm: 2.21
  45nm: 5.83
  source: Ten Lessons, an fp32 multiply and an fp32 add; 8 bytes at register_byte_pj

# An element of a vector instruction.
vector_add_int8_pj:
  7nm: 0.007
  45nm: 0.03
  source: Ten Lessons
vector_add_int16_pj:
  7nm: 0.015
  45nm: 0.05
  source: Derived, as half of int32's
vector_add_int32_pj:
  7nm: 0.03
  45nm: 0.1
  source: Ten Lessons
vector_add_int64_pj:
  7nm: 0.06
  45nm: 0.2
  source: Derived, as twice int32's
vector_add_float16_pj:
  7nm: 0.16
  45nm: 0.4
  source: Ten Lessons
vector_add_float32_pj:
  7nm: 0.38
  45nm: 0.9
  source: Ten Lessons
vector_add_float64_pj:
  7nm: 0.76
  45nm: 1.8
  source: Derived, as twice fp32's
vector_mul_int8_pj:
  7nm: 0.07
  45nm: 0.2
  source: Ten Lessons
vector_mul_int16_pj:
  7nm: 0.37
  45nm: 0.775
  source: Derived, as a quarter of int32's
vector_mul_int32_pj:
  7nm: 1.48
  45nm: 3.1
  source: Ten Lessons
vector_mul_int64_pj:
  7nm: 5.92
  45nm: 12.4
  source: Derived, as four times int32's
vector_mul_float16_pj:
  7nm: 0.34
  45nm: 1.1
  source: Ten Lessons
vector_mul_float32_pj:
  7nm: 1.31
  45nm: 3.7
  source: Ten Lessons
vector_mul_float64_pj:
  7nm: 5.24
  45nm: 14.8
  source: Derived, as four times fp32's
vector_div_pj:
  7nm: 6.76
  45nm: 18.4
  source: Assumed to be four fp32 multiplies and adds
vector_special_pj:
  7nm: 3.38
  45nm: 9.2
  source: Assumed to be two fp32 multiplies and adds, as for a quadratic from a table
vector_convert_pj:
  7nm: 0.16
  45nm: 0.4
  source: Assumed to be an fp16 add, which also shifts and rounds
vector_cross_lane_pj:
  7nm: 4.0
  45nm: 17.9
  source: Assumed to be 4 bytes over a millimetre, at wire_byte_mm_pj
instruction_pj:
  7nm: 4.28
  45nm: 10.1
  source: Ten Lessons, 4 bytes from an SRAM of 32 KB and an int32 add

# A byte that is read, written or moved.
register_byte_pj:
  7nm: 0.065
  45nm: 0.154
  source: Derived. NeuSim's 0.98 pJ a bf16 MAC at 7 nm is 0.39 above its arithmetic, for 6 bytes. It scales as an fp32 add
sram_8kb_byte_pj:
  7nm: 0.9375
  45nm: 1.25
  source: Ten Lessons, 64 bits from an SRAM of 8 KB
sram_32kb_byte_pj:
  7nm: 1.0625
  45nm: 2.5
  source: Ten Lessons, 64 bits from an SRAM of 32 KB
sram_1mb_byte_pj:
  7nm: 1.75
  45nm: 12.5
  source: Ten Lessons, 64 bits from an SRAM of 1 MB
wire_byte_mm_pj:
  7nm: 1.0
  45nm: 4.48
  source: Derived. An SRAM of 1 MB costs more than one of 8 KB; that is divided by the difference of their sides

# DRAM is made in a process of its own, so these do not follow process_nm.
dram_hbm2_byte_pj:
  value: 31.25
  source: Ten Lessons, the least of HBM2's 250 to 450 pJ for 64 bits, taken as a burst on an open row
dram_hbm3_byte_pj:
  value: 31.25
  source: Assumed to be HBM2's
dram_ddr4_byte_pj:
  value: 162.5
  source: Ten Lessons, 1,300 pJ for 64 bits
dram_lpddr5_byte_pj:
  value: 64
  source: Assumed to be LPDDR4's, for which Accelergy has 8 pJ a bit
dram_lpddr5x_byte_pj:
  value: 64
  source: Assumed to be LPDDR4's, for which Accelergy has 8 pJ a bit
dram_activate_kb_pj:
  value: 800
  source: Derived. The most of HBM2's range is taken as every 32-byte burst opening and closing a row of 1 KiB

# Leakage, clocks and all else that an idle chip draws.
static_w_per_mm2:
  value: 0.153
  source: Derived from the TPUv4i's 55 W when idle. The TPUv2 and v3, at 16 nm, draw a like amount for their area

# Areas. The TPUv4i's die is published as under 400 mm2, and is taken to be nine tenths of that. Its 128 MB of shared
# SRAM is 28% of it, and its 65,536 cells are 11%, or 604 um2 each. At 45 nm, an fp16 multiplier and an fp32 adder take
# 5,824 um2. That ratio, 9.64, carries every area from one node to the other.
array_cell_um2:
  7nm: 589
  45nm: 5680
  source: Derived from the TPUv4i's cell, less two 2-byte weights at register_byte_um2
sram_mb_mm2:
  7nm: 0.7875
  45nm: 7.59
  source: Derived from the TPUv4i's shared SRAM
register_byte_um2:
  7nm: 3.73
  45nm: 36
  source: Assumed to be an int8 adder, by Horowitz, with a flip-flop as large as a full adder
scalar_unit_um2:
  7nm: 377.0
  45nm: 3632
  source: Horowitz, an int32 adder and multiplier

# For each 32 bits that the unit takes in a cycle.
vector_add_um2:
  7nm: 448.0
  45nm: 4321
  source: Horowitz, an fp32 and an int32 adder
vector_mul_um2:
  7nm: 1595
  45nm: 15379
  source: Horowitz, an fp32 and an int32 multiplier, and an fp32 adder
vector_div_um2:
  7nm: 799.0
  45nm: 7700
  source: Assumed to be an fp32 multiplier, which it uses several times
vector_special_um2:
  7nm: 2466
  45nm: 23768
  source: Assumed to be two fp32 multipliers and adders
vector_convert_um2:
  7nm: 141.0
  45nm: 1360
  source: Assumed to be an fp16 adder
vector_memory_um2:
  7nm: 141.0
  45nm: 1360
  source: Assumed to be an fp16 adder, for its shifter and its port
vector_cross_lane_um2:
  7nm: 434.0
  45nm: 4184
  source: Assumed to be an fp32 adder
dma_um2:
  7nm: 434.0
  45nm: 4184
  source: Assumed to be an fp32 adder, with which it accumulates

# The entries above leave 190 mm2 of the TPUv4i unexplained. How that is shared is not published.
interconnect_port_mm2:
  7nm: 0.186
  45nm: 1.79
  source: Assumed. Sixteen ports of 32 bytes take a sixty-fourth of what is left
dram_channel_mm2:
  value: 1.49
  source: Assumed. The interfaces of sixteen channels take an eighth of what is left, and do not shrink with the node
other_area_ratio:
  value: 0.83
  source: Derived. Control, wiring, and the links to the host and to other chips take the rest, in this ratio to all else
