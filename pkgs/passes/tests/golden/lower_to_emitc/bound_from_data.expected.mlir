module {
  emitc.verbatim "typedef togsim_int int64_t;"
  emitc.verbatim "typedef unsigned long long uint64_t;"
  emitc.verbatim "#define TOGSIM_TRANSFER(...) togsim_transfer{__VA_ARGS__}"
  emitc.verbatim "#define TOGSIM_ARGUMENT(arguments, number) arguments[number]"
  emitc.verbatim "extern \22C\22 const int togsim_trace_abi = TOGSIM_TRACE_ABI;"
  emitc.verbatim "extern \22C\22 togsim_trace_fn togsim_trace;"
  func.func @togsim_trace(%arg0: !emitc.ptr<!emitc.opaque<"const togsim_host">>, %arg1: !emitc.ptr<!emitc.opaque<"const togsim_int">>) {
    %0 = "emitc.constant"() <{value = 4 : i64}> : () -> i64
    %1 = "emitc.constant"() <{value = 12 : i64}> : () -> i64
    %2 = "emitc.constant"() <{value = 0 : i64}> : () -> i64
    %3 = "emitc.constant"() <{value = 1 : i64}> : () -> i64
    %4 = "emitc.constant"() <{value = -1 : i64}> : () -> i64
    %5 = emitc.call_opaque "TOGSIM_ARGUMENT"(%arg1) {args = [0 : index, #emitc.opaque<"0">]} : (!emitc.ptr<!emitc.opaque<"const togsim_int">>) -> i64
    %6 = emitc.call_opaque "TOGSIM_TRANSFER"(%5, %2, %2, %2, %2, %3, %3, %3, %3, %2, %4, %2) {args = [0 : index, #emitc.opaque<"1">, #emitc.opaque<"1">, #emitc.opaque<"1">, #emitc.opaque<"1">, 1 : index, 2 : index, 3 : index, 4 : index, 5 : index, 6 : index, 7 : index, 8 : index, #emitc.opaque<"0">, #emitc.opaque<"0">, #emitc.opaque<"0">, #emitc.opaque<"1">, #emitc.opaque<"4">, #emitc.opaque<"3">, #emitc.opaque<"0">, 9 : index, 10 : index, #emitc.opaque<"0">, 11 : index]} : (i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64) -> !emitc.opaque<"togsim_transfer">
    emitc.call_opaque "togsim_dma"(%arg0, %6) {args = [0 : index, 1 : index]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>, !emitc.opaque<"togsim_transfer">) -> ()
    %7 = emitc.call_opaque "togsim_read"(%arg0, %2) {args = [0 : index, 1 : index]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>, i64) -> i64
    emitc.for %arg2 = %2 to %7 step %3  : i64 {
      %8 = emitc.call_opaque "TOGSIM_ARGUMENT"(%arg1) {args = [0 : index, #emitc.opaque<"1">]} : (!emitc.ptr<!emitc.opaque<"const togsim_int">>) -> i64
      %9 = emitc.cast %arg2 : i64 to ui64
      %10 = emitc.cast %0 : i64 to ui64
      %11 = emitc.mul %9, %10 : (ui64, ui64) -> ui64
      %12 = emitc.cast %11 : ui64 to i64
      %13 = emitc.cast %8 : i64 to ui64
      %14 = emitc.cast %12 : i64 to ui64
      %15 = emitc.add %13, %14 : (ui64, ui64) -> ui64
      %16 = emitc.cast %15 : ui64 to i64
      %17 = emitc.call_opaque "TOGSIM_TRANSFER"(%16, %2, %2, %2, %2, %3, %3, %3, %1, %3, %4, %2) {args = [0 : index, #emitc.opaque<"1">, #emitc.opaque<"1">, #emitc.opaque<"1">, #emitc.opaque<"12">, 1 : index, 2 : index, 3 : index, 4 : index, 5 : index, 6 : index, 7 : index, 8 : index, #emitc.opaque<"0">, #emitc.opaque<"0">, #emitc.opaque<"0">, #emitc.opaque<"1">, #emitc.opaque<"4">, #emitc.opaque<"3">, #emitc.opaque<"0">, 9 : index, 10 : index, #emitc.opaque<"0">, 11 : index, #emitc.opaque<"2">]} : (i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64) -> !emitc.opaque<"togsim_transfer">
      emitc.call_opaque "togsim_dma"(%arg0, %17) {args = [0 : index, 1 : index]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>, !emitc.opaque<"togsim_transfer">) -> ()
    }
    return
  }
}
