#include "host/process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace bx {
namespace {

using std::size_t;

#ifdef __linux__
constexpr size_t kCoreSetBytes = kCoreSets * sizeof(cpu_set_t);
cpu_set_t process_cores[kCoreSets];
bool has_process_cores = false;
#endif

// Another of the program's threads may set a handler meanwhile, through Python. That one stays.
bool is_a_librarys(void (*handler)(int)) {
  Dl_info its{}, pythons{};
  return dladdr(reinterpret_cast<void*>(handler), &its) != 0 &&
         (dladdr(dlsym(RTLD_DEFAULT, "PyOS_setsig"), &pythons) == 0 ||
          its.dli_fbase != pythons.dli_fbase);
}

// That field of Linux's statm, or else 0. It allocates nothing, since memory is short.
size_t pages_in_use(int field) {
  char text[128] = "";
  if (const int file = open("/proc/self/statm", O_RDONLY | O_CLOEXEC); file >= 0) {
    [[maybe_unused]] const auto length = read(file, text, sizeof text - 1);
    close(file);
  }
  char* rest = text;
  for (int i = 0; i < field; ++i) std::strtoull(rest, &rest, 10);
  return std::strtoull(rest, nullptr, 10);
}

}  // namespace

void set_process_cores([[maybe_unused]] const std::vector<int>& cores) {
#ifdef __linux__
  for (const int core : cores) CPU_SET_S(core, kCoreSetBytes, process_cores);
  has_process_cores = !cores.empty();
#endif
}

NewThreadScope::NewThreadScope() {
#ifdef __linux__
  if (has_process_cores) {
    sched_getaffinity(0, kCoreSetBytes, own_cores_);
    sched_setaffinity(0, kCoreSetBytes, process_cores);
  }
#endif
  sigset_t blocked;
  sigfillset(&blocked);
  // A thread's own faults must still reach a handler such as faulthandler's.
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &own_mask_);
}

NewThreadScope::~NewThreadScope() {
#ifdef __linux__
  if (has_process_cores) sched_setaffinity(0, kCoreSetBytes, own_cores_);
#endif
  pthread_sigmask(SIG_SETMASK, &own_mask_, nullptr);
}

RuntimeScope::RuntimeScope() {
  for (int number = 1; number < kSignals; ++number) sigaction(number, nullptr, &actions_[number]);
}

RuntimeScope::~RuntimeScope() {
  for (int number = 1; number < kSignals; ++number) {
    struct sigaction now{};
    sigaction(number, nullptr, &now);
    if (now.sa_handler != actions_[number].sa_handler && is_a_librarys(now.sa_handler))
      sigaction(number, &actions_[number], nullptr);
  }
}

bool start_thread(void* (*body)(void*), void* argument) {
  const NewThreadScope scope;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread;
  const bool has_started = pthread_create(&thread, &attributes, body, argument) == 0;
  pthread_attr_destroy(&attributes);
  return has_started;
}

size_t spare_address_space() {
  size_t spare = kUnlimited;
  for (const auto& [resource, field] : {std::pair{RLIMIT_AS, 0}, {RLIMIT_DATA, 5}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const size_t pages = pages_in_use(field);
    const size_t used = std::min<size_t>(pages * sysconf(_SC_PAGESIZE), limit.rlim_cur);
    spare = std::min<size_t>(spare, limit.rlim_cur - used);
  }
  return spare;
}

}  // namespace bx
