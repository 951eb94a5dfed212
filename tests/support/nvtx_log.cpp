// A profiler at its smallest: named by $NVTX_INJECTION64_PATH, it prints each NVTX range as "<name>".

#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

int push(const char* name) { return std::fprintf(stderr, "<%s", name); }
int pop() { return std::fprintf(stderr, ">"); }

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}
