#include "sycl/opencl.hpp"

#include <algorithm>
#include <vector>

namespace bx::opencl {
namespace {

using dpctl::Ref;
using Handle = void*;  // an OpenCL object
using Held = std::unique_ptr<void, int (*)(Handle)>;
using Size = std::size_t;
using Query = int(Handle, unsigned what, Size bytes, void* answer, Size* answer_bytes);

// Values of OpenCL's and SYCL's enumerations.
constexpr unsigned kContextDevices = 0x1081;
constexpr unsigned kKernelProgram = 0x1194;
constexpr unsigned kProgramDevices = 0x1163;
constexpr unsigned kProgramBinarySizes = 0x1165;
constexpr unsigned kProgramBinaries = 0x1166;
constexpr char kExecutableState = 2;
constexpr char kOpenclBackend = 1;

struct Api {
  bool is_whole = true;

  template <class Signature>
  Signature* noted(auto address) {
    is_whole &= bool(address);
    return reinterpret_cast<Signature*>(address);
  }

#define BX_OPENCL(name, ...)             \
  std::add_pointer_t<__VA_ARGS__> name = \
      noted<__VA_ARGS__>(dpctl::look_up("cl" #name, "libOpenCL.so.1"))
  BX_OPENCL(BuildProgram,
            int(Handle, unsigned count, const Handle* devices, const char* options, void*, void*));
  BX_OPENCL(CreateProgramWithBinary,
            Handle(Handle context, unsigned count, const Handle* devices, const Size* bytes,
                   const char** binaries, int* statuses, int* error));
  BX_OPENCL(GetContextInfo, Query);
  BX_OPENCL(GetKernelInfo, Query);
  BX_OPENCL(GetProgramInfo, Query);
  BX_OPENCL(ReleaseContext, int(Handle));
  BX_OPENCL(ReleaseDevice, int(Handle));
  BX_OPENCL(ReleaseKernel, int(Handle));
  BX_OPENCL(ReleaseProgram, int(Handle));
#undef BX_OPENCL

  // SYCL's own. Each getNative adds a reference.
  Handle (*native_context)(Ref) = noted<Handle(Ref)>(dpctl::symbols().native_context);
  Handle (*native_device)(Ref) = noted<Handle(Ref)>(dpctl::symbols().native_device);
  Handle (*native_kernel)(Ref) = noted<Handle(Ref)>(dpctl::symbols().native_kernel);
  // A sycl::kernel_bundle is nothing but the pointer that this returns.
  using MakeBundle = std::shared_ptr<void>(Handle program, Ref context, bool keep_ownership,
                                           char state, char backend);
  MakeBundle* make_bundle = noted<MakeBundle>(dpctl::symbols().make_bundle);
};

const Api& cl() {
  static const Api functions;
  return functions;
}

template <class Answer>
bool ask(Query* query, Handle object, unsigned what, Answer* answers, Size count = 1) {
  return query(object, what, count * sizeof(Answer), static_cast<void*>(answers), nullptr) == 0;
}

// An answer for each of the object's devices. Empty if the query fails.
template <class Answer>
std::vector<Answer> for_each_device(Query* query, Handle object, unsigned what) {
  Size bytes = 0;
  query(object, what, 0, nullptr, &bytes);
  std::vector<Answer> answers(bytes / sizeof(Answer));
  if (!ask(query, object, what, answers.data(), answers.size())) answers.clear();
  return answers;
}

}  // namespace

std::string binary_of(Ref kernel, Ref device) {
  if (!cl().is_whole) return {};
  const Held its_kernel(cl().native_kernel(kernel), cl().ReleaseKernel);
  const Held its_device(cl().native_device(device), cl().ReleaseDevice);
  Handle program = nullptr;
  if (!ask(cl().GetKernelInfo, its_kernel.get(), kKernelProgram, &program)) return {};
  const auto devices = for_each_device<Handle>(cl().GetProgramInfo, program, kProgramDevices);
  const auto sizes = for_each_device<Size>(cl().GetProgramInfo, program, kProgramBinarySizes);
  const Size index = std::ranges::find(devices, its_device.get()) - devices.begin();
  if (index == devices.size() || sizes.size() != devices.size()) return {};

  std::vector<std::string> binaries(sizes.size());
  std::vector<char*> places(sizes.size());
  for (Size i = 0; i < sizes.size(); ++i) places[i] = binaries[i].assign(sizes[i], 0).data();
  if (!ask(cl().GetProgramInfo, program, kProgramBinaries, places.data(), places.size())) return {};
  return binaries[index];
}

Ref kernel_from(const std::string& binary, const std::string& symbol, Ref context) {
  if (!cl().is_whole) return nullptr;
  const Held its_context(cl().native_context(context), cl().ReleaseContext);
  // SYCL takes a program only if it is built for all of them. They are parts of one processor.
  const auto devices =
      for_each_device<Handle>(cl().GetContextInfo, its_context.get(), kContextDevices);
  const std::vector<Size> sizes(devices.size(), binary.size());
  std::vector<const char*> binaries(devices.size(), binary.data());
  Held program(cl().CreateProgramWithBinary(its_context.get(), devices.size(), devices.data(),
                                            sizes.data(), binaries.data(), nullptr, nullptr),
               cl().ReleaseProgram);
  if (!program || cl().BuildProgram(program.get(), 0, nullptr, "", nullptr, nullptr) != 0)
    return nullptr;
  try {
    std::shared_ptr<void> bundle =
        cl().make_bundle(program.release(), context, false, kExecutableState, kOpenclBackend);
    return dpctl::api().KernelBundle_GetKernel(&bundle, symbol.c_str());
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace bx::opencl
