module {
  emitc.verbatim "typedef togsim_int int64_t;"
  emitc.verbatim "typedef unsigned long long uint64_t;"
  emitc.verbatim "#define TOGSIM_TRANSFER(...) togsim_transfer{__VA_ARGS__}"
  emitc.verbatim "#define TOGSIM_ARGUMENT(arguments, number) arguments[number]"
  emitc.verbatim "extern \22C\22 const int togsim_trace_abi = TOGSIM_TRACE_ABI;"
  emitc.verbatim "extern \22C\22 togsim_trace_fn togsim_trace;"
  func.func @togsim_trace(%arg0: !emitc.ptr<!emitc.opaque<"const togsim_host">>, %arg1: !emitc.ptr<!emitc.opaque<"const togsim_int">>) {
    %0 = "emitc.constant"() <{value = 0 : i64}> : () -> i64
    %1 = "emitc.constant"() <{value = 1 : i64}> : () -> i64
    %2 = "emitc.constant"() <{value = 3 : i64}> : () -> i64
    emitc.for %arg2 = %0 to %2 step %1  : i64 {
      emitc.call_opaque "togsim_compute"(%arg0) {args = [0 : index, #emitc.opaque<"1">]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>) -> ()
      emitc.call_opaque "togsim_compute"(%arg0) {args = [0 : index, #emitc.opaque<"1">]} : (!emitc.ptr<!emitc.opaque<"const togsim_host">>) -> ()
    }
    return
  }
}
