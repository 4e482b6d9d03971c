// The standard streams and signals. Only executables link this, and no library does.
#pragma once

namespace qflint::os {

/// Makes the streams safe to print UTF-8 to. A closed one is opened on /dev/null, or else the next
/// file to be opened would take its descriptor, and be printed into.
void prepare_standard_streams();

/// Whether a write to standard error would block, as on a pipe that nobody reads.
bool error_stream_is_blocked();

/// Whether standard output is a pipe whose reader has closed it, as `head` does.
bool output_has_no_reader();

bool error_stream_is_a_terminal();

struct TerminalSize {
  int columns = 80;
  int lines = 24;
};

/// The size of the terminal that standard error goes to, or 80x24 if there is none.
TerminalSize terminal_size();

/// Makes a failed write return an error, where a signal would otherwise kill the process.
void survive_failed_writes();

/// Makes Ctrl-C, a request to terminate and the loss of the terminal call `handler`, which must be
/// async-signal-safe. If it returns false, the process ends as it would have by default.
/// `is_deliberate` is false for the loss of the terminal.
using SignalHandler = bool (*)(int signal, bool is_deliberate);
void handle_signals(SignalHandler handler);

}  // namespace qflint::os
