// The standard streams and the signals. These are for a program: no library holds them.
#pragma once

namespace qflint::os {

/// Makes the streams safe to print UTF-8 to. One that is closed is filled, or else the next file to
/// be opened would take its place, and be printed into.
void prepare_standard_streams();

/// Whether a line to standard error would have to wait, as for a pipe that nobody reads.
bool error_stream_is_blocked();

/// Whether standard output is a pipe whose reader has chosen to leave, as `head` does.
bool output_has_no_reader();

bool error_stream_is_a_terminal();

struct TerminalSize {
  int columns = 80;
  int lines = 24;
};

/// Of the terminal that standard error goes to, or the classic size if there is none.
TerminalSize terminal_size();

/// From now on a write that cannot be made is an error, and not the end of the process.
void survive_failed_writes();

/// From now on Ctrl-C, a request to terminate and the loss of the terminal call `handler`, which
/// must be safe in a signal. If that gives false, the process ends as it would have.
/// `is_deliberate` is false for the loss of the terminal.
using SignalHandler = bool (*)(int signal, bool is_deliberate);
void handle_signals(SignalHandler handler);

}  // namespace qflint::os
