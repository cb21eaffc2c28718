// A stand-in for NVIDIA's driver library, which the package loads as it would that. It has two
// devices whose memory is the host's, runs kernels at once in the simulator, and logs what each
// stream was asked to do.
#include <elf.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "gpu/variants.hpp"
#include "simulator.hpp"

// Set and read by stand_in.py.
extern "C" {
int stand_in_backwards = 0;
int stand_in_most_groups = INT_MAX;  // of each launch, that are run
int stand_in_cuda_version = INT_MAX;
int stand_in_blocks = 0;
int stand_in_captured_stream = 0;
bx::gpu::Params stand_in_last_params;
}

namespace {

using Handle = unsigned long long;

enum Status {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNoDevice = 100,
  kInvalidContext = 201,
  kInvalidHandle = 400,
  kNotFound = 500,
  kLaunchFailed = 719,
};

constexpr Handle kFirstContext = 1000;

struct Function {
  std::string name;
  int kernel;
  Handle context;
};

thread_local std::vector<Handle> contexts;
std::mutex mutex;
std::string log_text;

template <class... Words>
Status record(const Words&... words) {
  if (contexts.empty()) return kInvalidContext;
  std::ostringstream line;
  line << contexts.back() - kFirstContext;
  ((line << ' ' << words), ...);
  const std::lock_guard lock(mutex);
  log_text += line.str() + '\n';
  return kSuccess;
}

template <class T, class Value>
Status give(T* place, Value value) {
  *place = T(value);
  return kSuccess;
}

std::string name_of(bx::gpu::Variant variant) {
  return std::string("blas_ext_") + name_of(variant.body) + "_" +
         bx::kTypeRows[int(variant.type)].id + "_" + std::to_string(variant.size);
}

Status get_attribute(int* value, int attribute, int /*device*/) {
  // By CUdevice_attribute: threads a block, shared memory, multiprocessors, and sm_80.
  const std::map<int, int> values = {{1, 1024}, {8, 48 * 1024}, {16, 2}, {75, 8}, {76, 0}};
  return values.contains(attribute) ? give(value, values.at(attribute)) : kInvalidValue;
}

// A module is the bytes of a cubin, or of a string.
Status load_module(std::string** module, const char* image) {
  if (contexts.empty()) return kInvalidContext;
  const bool is_elf = std::strncmp(image, ELFMAG, SELFMAG) == 0;
  const auto size = is_elf ? reinterpret_cast<const Elf64_Ehdr*>(image)->e_shoff : strlen(image);
  return give(module, new std::string(image, size));
}

Status get_function(Function** function, const std::string* module, const char* name) {
  if (contexts.empty()) return kInvalidContext;
  if (module->find(name) == std::string::npos) return kNotFound;
  for (int i = 0; i < int(bx::gpu::kVariants.size()); ++i) {
    // A conversion's name goes on with its choices, which the simulator makes at run time.
    if (!(std::string(name) + "_").starts_with(name_of(bx::gpu::kVariants[i]) + "_")) continue;
    return give(function, new Function{name, i, contexts.back()});
  }
  return kNotFound;
}

Status launch(const Function* function, int groups, int groups_y, int groups_z, int items,
              int items_y, int items_z, int local_bytes, Handle stream, void** arguments,
              void** extra) {
  if (contexts.empty() || contexts.back() != function->context) return kInvalidHandle;
  if (groups_y * groups_z * items_y * items_z != 1 || extra != nullptr) return kInvalidValue;
  bx::gpu::Params params;
  std::memcpy(&params, arguments[0], sizeof params);
  std::unique_lock lock(mutex);
  stand_in_last_params = params;
  const Report report =
      simulate(function->kernel,
               {groups, items, local_bytes, stand_in_backwards != 0, stand_in_most_groups}, params);
  lock.unlock();
  if (report.fault != nullptr) {
    std::fprintf(stderr, "%s: %s\n", function->name.c_str(), report.fault);
    return kLaunchFailed;
  }
  return record("launch", stream, function->name, groups, items, local_bytes, report.wide_bytes,
                report.other_bytes);
}

Status allocate(void** address, std::size_t bytes) {
  if (contexts.empty()) return kInvalidContext;
  if (posix_memalign(address, 256, bytes) != 0) return kOutOfMemory;
  ++stand_in_blocks;
  return kSuccess;
}

Status release(void* address) {
  std::free(address);
  --stand_in_blocks;
  return kSuccess;
}

Status pop_context(Handle* context) {
  if (contexts.empty()) return kInvalidContext;
  *context = contexts.back();
  contexts.pop_back();
  return kSuccess;
}

#define ENTRY(name, ...) {name, reinterpret_cast<void*>(+__VA_ARGS__)}

// An event is the number of the stream that it was recorded on.
const std::map<std::string, void*> kEntries = {
    ENTRY("cuInit", [](int) { return std::getenv("STAND_IN_HAS_NO_GPU") ? kNoDevice : kSuccess; }),
    ENTRY("cuDriverGetVersion", [](int* version) { return give(version, stand_in_cuda_version); }),
    ENTRY("cuDeviceGetCount", [](int* count) { return give(count, 2); }),
    ENTRY("cuDeviceGet", [](int* device, int ordinal) { return give(device, ordinal); }),
    ENTRY("cuDeviceGetName",
          [](char* name, int size, int) {
            std::strncpy(name, "Simulated GPU", size);
            return kSuccess;
          }),
    ENTRY("cuDeviceGetAttribute", get_attribute),
    ENTRY("cuDevicePrimaryCtxRetain",
          [](Handle* context, int device) { return give(context, kFirstContext + device); }),
    ENTRY("cuCtxPushCurrent",
          [](Handle context) {
            contexts.push_back(context);
            return kSuccess;
          }),
    ENTRY("cuCtxPopCurrent", pop_context),
    ENTRY("cuPointerGetAttribute", [](int* device, int, Handle) { return give(device, 1); }),
    ENTRY("cuStreamIsCapturing",
          [](Handle stream, int* status) {
            return give(status, stream == Handle(stand_in_captured_stream));
          }),
    ENTRY("cuModuleLoadData", load_module),
    ENTRY("cuModuleGetFunction", get_function),
    ENTRY("cuLaunchKernel", launch),
    ENTRY("cuMemAlloc", allocate),
    ENTRY("cuMemFree", release),
    ENTRY("cuMemsetD8Async",
          [](void* to, unsigned char value, std::size_t bytes, Handle stream) {
            std::memset(to, value, bytes);
            return record("clear", stream);
          }),
    ENTRY("cuMemcpyHtoDAsync",
          [](void* to, const void* from, std::size_t bytes, Handle stream) {
            std::memcpy(to, from, bytes);
            return record("upload", stream);
          }),
    ENTRY("cuEventCreate", [](Handle** event, int) { return give(event, new Handle()); }),
    ENTRY("cuEventDestroy",
          [](Handle* event) {
            delete event;
            return kSuccess;
          }),
    ENTRY("cuEventRecord",
          [](Handle* event, Handle stream) { return record("mark", *event = stream); }),
    ENTRY("cuStreamWaitEvent",
          [](Handle stream, Handle* event, int) { return record("hold", stream, *event); }),
    ENTRY("cuEventSynchronize", [](Handle* event) { return record("wait", *event); }),
};

}  // namespace

extern "C" Status cuGetProcAddress_v2(const char* name, void** function, int, Handle, int*) {
  const auto entry = kEntries.find(name);
  return give(function, entry == kEntries.end() ? nullptr : entry->second);
}

extern "C" int stand_in_context_depth() { return int(contexts.size()); }

extern "C" const char* stand_in_take_log() {
  static std::string taken;
  taken = std::exchange(log_text, {});
  return taken.c_str();
}
