// Drives the host's thread pool for ThreadSanitizer. Tasks and callers touch plain memory, so any
// missing order between them is a race.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>

#include "host/threads.hpp"

int main() {
  std::atomic<int> wrong_rounds{0};
  const auto call = [&](int caller) {
    for (int round = 0; round < 1500; ++round) {
      std::vector<int> runs(1 + round % 200);
      const int threads = round % 5 == caller ? 64 : 2 + round % 3;
      bx::for_each_task(bx::i64(runs.size()), threads, [&](bx::i64 task, char* memory) {
        if (task % 16 == 0) std::this_thread::yield();
        runs[task] += memory[0] = 1;
      });
      if (std::ranges::count(runs, 1) != std::ssize(runs)) ++wrong_rounds;
      // Long enough for the workers to fall asleep.
      if (round % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  {
    const std::jthread callers[] = {std::jthread(call, 0), std::jthread(call, 1)};
  }
  std::printf("%d rounds in which a task did not run once\n", int(wrong_rounds));
  return int(wrong_rounds != 0);
}
