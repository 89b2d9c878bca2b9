module {
  emitc.verbatim "typedef togsim_int int64_t;"
  emitc.verbatim "typedef unsigned long long uint64_t;"
  emitc.verbatim "#define TOGSIM_TRANSFER(...) togsim_transfer{__VA_ARGS__}"
  emitc.verbatim "#define TOGSIM_ARGUMENT(arguments, number) arguments[number]"
  emitc.verbatim "extern \22C\22 const int togsim_trace_abi = TOGSIM_TRACE_ABI;"
  emitc.verbatim "extern \22C\22 togsim_trace_fn togsim_trace;"
  func.func @togsim_trace(%arg0: !emitc.ptr<!emitc.opaque<"const togsim_host">>, %arg1: !emitc.ptr<!emitc.opaque<"const togsim_int">>) {
    %0 = "emitc.constant"() <{value = 4 : i64}> : () -> i64
    %1 = "emitc.constant"() <{value = -1 : i64}> : () -> i64
    %2 = "emitc.constant"() <{value = 1 : i64}> : () -> i64
    %3 = "emitc.constant"() <{value = 2 : i64}> : () -> i64
    %4 = "emitc.constant"() <{value = 0 : i64}> : () -> i64
    %5 = "emitc.constant"() <{value = 64 : i64}> : () -> i64
    %6 = "emitc.constant"() <{value = 150 : i64}> : () -> i64
    emitc.for %arg2 = %4 to %6 step %5  : i64 {
      %7 = emitc.cmp lt, %arg2, %4 : (i64, i64) -> i1
      %8 = emitc.cast %1 : i64 to ui64
      %9 = emitc.cast %arg2 : i64 to ui64
      %10 = emitc.sub %8, %9 : (ui64, ui64) -> ui64
      %11 = emitc.cast %10 : ui64 to i64
      %12 = emitc.conditional %7, %11, %arg2 : i64
      %13 = emitc.div %12, %5 : (i64, i64) -> i64
      %14 = emitc.cast %1 : i64 to ui64
      %15 = emitc.cast %13 : i64 to ui64
      %16 = emitc.sub %14, %15 : (ui64, ui64) -> ui64
      %17 = emitc.cast %16 : ui64 to i64
      %18 = emitc.conditional %7, %17, %13 : i64
      %19 = emitc.rem %18, %3 : (i64, i64) -> i64
      %20 = emitc.cmp lt, %19, %4 : (i64, i64) -> i1
      %21 = emitc.cast %19 : i64 to ui64
      %22 = emitc.cast %3 : i64 to ui64
      %23 = emitc.add %21, %22 : (ui64, ui64) -> ui64
      %24 = emitc.cast %23 : ui64 to i64
      %25 = emitc.conditional %20, %24, %19 : i64
      %26 = emitc.cast %6 : i64 to ui64
      %27 = emitc.cast %arg2 : i64 to ui64
      %28 = emitc.sub %26, %27 : (ui64, ui64) -> ui64
      %29 = emitc.cast %28 : ui64 to i64
      %30 = emitc.cmp lt, %29, %5 : (i64, i64) -> i1
      %31 = emitc.conditional %30, %29, %5 : i64
      %32 = emitc.call_opaque "TOGSIM_ARGUMENT"(%arg1) {args = [0 : index, #emitc.opaque<"0">]} : (!emitc.ptr<!emitc.opaque<"const togsim_int">>) -> i64
      %33 = emitc.cast %arg2 : i64 to ui64
      %34 = emitc.cast %0 : i64 to ui64
      %35 = emitc.mul %33, %34 : (ui64, ui64) -> ui64
      %36 = emitc.cast %35 : ui64 to i64
      %37 = emitc.cast %32 : i64 to ui64
      %38 = emitc.cast %36 : i64 to ui64
      %39 = emitc.add %37, %38 : (ui64, ui64) -> ui64
      %40 = emitc.cast %39 : ui64 to i64
      %41 = emitc.call_opaque "TOGSIM_TRANSFER"(%40, %4, %4, %4, %4, %2, %2, %2, %31, %25, %1, %25) {args = [0 : index, #emitc.opaque<"1">, #emitc.opaque<"1">, #emitc.opaque<"1">, #emitc.opaque<"64">, 1 : index, 2 : index, 3 : index, 4 : index, 5 : index, 6 : index, 7 : index, 8 : index, #emitc.opaque<"0">, #emitc.opaque<"0">, #emitc.opaque<"0">, #emitc.opaque<"1">, #emitc.opaque<"4">, #emitc.opaque<"3">, #emitc.opaque<"TOGSIM_DMA_ASYNC">, 9 : index, 10 : index, #emitc.opaque<"0">, 11 : index]} : (i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64) -> !emitc.opaque<"togsim_transfer">
      emitc.call_opaque "togsim_dma"(%arg0, %41) {args = [0 : index, 1 : index]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>, !emitc.opaque<"togsim_transfer">) -> ()
      emitc.call_opaque "togsim_memory_barrier"(%arg0, %25) {args = [0 : index, 1 : index]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>, i64) -> ()
      emitc.call_opaque "togsim_uses"(%arg0, %25) {args = [0 : index, 1 : index, #emitc.opaque<"0">]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>, i64) -> ()
      emitc.call_opaque "togsim_uses"(%arg0, %3) {args = [0 : index, 1 : index, #emitc.opaque<"1">]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>, i64) -> ()
      emitc.call_opaque "togsim_compute"(%arg0) {args = [0 : index, #emitc.opaque<"0">]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>) -> ()
    }
    return
  }
}
