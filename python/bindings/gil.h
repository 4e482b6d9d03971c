// The GIL, in a way that is safe for a daemon thread while Python exits.
//
// Before 3.14, Python ends a thread that asks for the GIL then, by unwinding its stack. That would
// abort the process at the first destructor, or run destructors without the GIL. So such a thread
// sleeps until the process is gone, as it does from 3.14 on.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <utility>

namespace qflint::python {

/// Wraps any call that may run Python code, or release the GIL and take it again.
template <class Work>
decltype(auto) enter_python(Work work) {
#ifdef __GLIBCXX__
  try {
    return work();
  } catch (abi::__forced_unwind&) {
    for (;;) pause();
  }
#else
  return work();
#endif
}

template <class... Args>
nanobind::object call(nanobind::handle function, Args&&... args) {
  return enter_python([&] { return function(std::forward<Args>(args)...); });
}

class WithGil {
 public:
  WithGil() : state_(enter_python([] { return PyGILState_Ensure(); })) {}
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    enter_python([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_;
};

}  // namespace qflint::python
