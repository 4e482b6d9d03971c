#include "os/console.h"

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <initializer_list>

namespace qflint::os {
namespace {

std::atomic<SignalHandler> chosen_handler = nullptr;

/// Windows calls this on a thread of its own.
BOOL WINAPI on_event(DWORD event) {
  const bool from_the_keyboard = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
  if (!chosen_handler.load()(from_the_keyboard ? SIGINT : SIGTERM, from_the_keyboard)) return FALSE;
  // If the window was closed, the process ends as soon as this returns, or else after five seconds.
  if (!from_the_keyboard) Sleep(INFINITE);
  return TRUE;
}

}  // namespace

// Binary mode gives the same bytes as on other systems, with no carriage returns.
void prepare_standard_streams() {
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  SetConsoleOutputCP(CP_UTF8);
  const HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
  if (DWORD mode = 0; GetConsoleMode(console, &mode) != 0) {
    SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

bool error_stream_is_blocked() { return false; }  // Windows has no call that tells.

bool output_has_no_reader() {
  // Assumed, since only then can a write to a pipe fail.
  return GetFileType(GetStdHandle(STD_OUTPUT_HANDLE)) == FILE_TYPE_PIPE;
}

bool error_stream_is_a_terminal() {
  DWORD mode = 0;
  return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != 0;
}

TerminalSize terminal_size() {
  CONSOLE_SCREEN_BUFFER_INFO screen = {};
  if (GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen) == 0) return {};
  return {screen.srWindow.Right - screen.srWindow.Left + 1,
          screen.srWindow.Bottom - screen.srWindow.Top + 1};
}

void survive_failed_writes() {}  // On Windows a failed write never kills the process.

void handle_signals(SignalHandler handler) {
  chosen_handler = handler;
  SetConsoleCtrlHandler(on_event, TRUE);
}

}  // namespace qflint::os
