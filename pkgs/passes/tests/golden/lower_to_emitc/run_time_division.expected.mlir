module {
  emitc.verbatim "typedef togsim_int int64_t;"
  emitc.verbatim "typedef unsigned long long uint64_t;"
  emitc.verbatim "#define TOGSIM_TRANSFER(...) togsim_transfer{__VA_ARGS__}"
  emitc.verbatim "#define TOGSIM_ARGUMENT(arguments, number) arguments[number]"
  emitc.verbatim "extern \22C\22 const int togsim_trace_abi = TOGSIM_TRACE_ABI;"
  emitc.verbatim "extern \22C\22 togsim_trace_fn togsim_trace;"
  emitc.verbatim "static inline int64_t togsim_divsi(int64_t a, int64_t b) { return b == 0 ? -1 : b == -1 ? 0 - (uint64_t)a : a / b; }"
  func.func @togsim_trace(%arg0: !emitc.ptr<!emitc.opaque<"const togsim_host">>, %arg1: !emitc.ptr<!emitc.opaque<"const togsim_int">>) {
    %0 = emitc.call_opaque "TOGSIM_ARGUMENT"(%arg1) {args = [0 : index, #emitc.opaque<"0">]} : (!emitc.ptr<!emitc.opaque<"const togsim_int">>) -> i64
    %1 = emitc.call_opaque "TOGSIM_ARGUMENT"(%arg1) {args = [0 : index, #emitc.opaque<"1">]} : (!emitc.ptr<!emitc.opaque<"const togsim_int">>) -> i64
    %2 = "emitc.constant"() <{value = 0 : i64}> : () -> i64
    %3 = "emitc.constant"() <{value = 4 : i64}> : () -> i64
    %4 = "emitc.constant"() <{value = 9223372036854775803 : i64}> : () -> i64
    %5 = emitc.cmp lt, %0, %4 : (i64, i64) -> i1
    %6 = emitc.conditional %5, %0, %4 : i64
    emitc.for %arg2 = %2 to %6 step %3  : i64 {
      %7 = emitc.call_opaque "togsim_divsi"(%arg2, %1) : (i64, i64) -> i64
      %8 = emitc.rem %7, %3 : (i64, i64) -> i64
      emitc.call_opaque "togsim_memory_barrier"(%arg0, %8) {args = [0 : index, 1 : index]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>, i64) -> ()
    }
    return
  }
}
