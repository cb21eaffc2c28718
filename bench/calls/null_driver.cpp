// NVIDIA's driver library, with one GPU on which every command succeeds and does nothing.
#include <cstring>

namespace {

int succeed() { return 0; }

int count_devices(int* count) {
  *count = 1;
  return 0;
}

// Newer than any NVRTC.
int get_version(int* version) {
  *version = 99000;
  return 0;
}

int give_handle(void** handle) {
  *handle = static_cast<void*>(handle);
  return 0;
}

int get_name(char* name) {
  *name = 0;
  return 0;
}

int get_attribute(int* value, int attribute) {
  // By CUdevice_attribute: threads a block, shared memory, multiprocessors, and sm_80.
  *value = attribute == 1 ? 1024 : attribute == 8 ? 49152 : attribute == 16 ? 108 : 0;
  if (attribute == 75) *value = 8;
  return 0;
}

}  // namespace

extern "C" int cuGetProcAddress_v2(const char* name, void** function) {
  const auto is = [&](const char* other) { return std::strcmp(name, other) == 0; };
  *function = is("cuDeviceGetCount")       ? reinterpret_cast<void*>(count_devices)
              : is("cuDriverGetVersion")   ? reinterpret_cast<void*>(get_version)
              : is("cuModuleGetFunction")  ? reinterpret_cast<void*>(give_handle)
              : is("cuDeviceGetName")      ? reinterpret_cast<void*>(get_name)
              : is("cuDeviceGetAttribute") ? reinterpret_cast<void*>(get_attribute)
                                           : reinterpret_cast<void*>(succeed);
  return 0;
}
