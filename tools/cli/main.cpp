#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/bench/workloads.h"
#include "cli/commands.h"
#include "cli/program.h"
#include "cli/streams.h"
#include "core/require.h"
#include "core/text.h"
#include "envs/registry.h"
#include "mpi/world.h"
#include "train/run_folder.h"

namespace qflint::cli {

namespace {

using Command = int (*)(const Arguments&);

/// The Python package's `qflint` handles these two commands before they get here.
int import_elsewhere(const Arguments& /*arguments*/) {
  refuse("import is a command of the Python package: pip install '.[onnx]' in qflint's checkout");
}

int sweep_elsewhere(const Arguments& /*arguments*/) {
  refuse("sweep is a command of the Python package: pip install '.[sweep]' in qflint's checkout");
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", QFLINT_VERSION);
    app_.require_subcommand(0, 1);
    option(app_, "--device", arguments_.device, "NAME", "auto, cpu, eigen, cuda or cuda:N");
    option(app_, "--threads", arguments_.threads, "N",
           "Threads of the cpu device; 0 is one per core");
    app_.add_flag("--json", arguments_.json, "Print the result as one JSON object");

    CLI::App& train = command("train", cli::train, "Train an agent, and keep its best policy");
    subject(train, "PRESET|FILE.toml", "What to train");
    option(train, "--resume", arguments_.resume, "DIR", "Carry on a run from its checkpoint");
    add_settings(train);
    option(train, "--seeds", arguments_.seeds, "LIST",
           "A run for each, side by side: 0-9 or 1,2,5");
    option(train, "--jobs", arguments_.jobs, "N", "Seeds at a time [as many as fit]");
    option(train, "--steps", arguments_.steps, "N", "The run's total of environment steps");
    option(train, "--out", arguments_.out, "DIR", "A new folder for the run [runs/NAME-N]");
    add_alone(train);

    CLI::App& eval = command("eval", cli::eval, "Score a policy on fresh episodes");
    subject(eval, "DIR|POLICY", "A run's folder, or a policy file")->required();
    add_settings(eval);
    option(eval, "--episodes", arguments_.episodes, "N",
           "How many [100, or 1 to render or record]");
    eval.add_flag("--sample", arguments_.sample, "Draw actions from a PPO policy's distribution");
    eval.add_flag("--render", arguments_.render, "Show the play in the terminal");
    option(eval, "--record", arguments_.record, "FILE.gif", "Save the play as an animation");

    CLI::App& plot = command("plot", cli::plot, "Draw learning curves, with a band over seeds");
    plot.add_option("runs", arguments_.runs, "Runs, or folders of them")
        ->type_name("[LABEL=]DIR")
        ->required();
    option(plot, "--column", arguments_.column, "NAME", "What to draw, from metrics.csv [return]");
    option(plot, "--against", arguments_.against, "NAME", "The column along the bottom [steps]");
    option(plot, "--out", arguments_.out, "FILE.svg", "The image [curves.svg]");

    CLI::App& bench =
        command("bench", cli::bench, "Time a learn step, an action, or the whole loop");
    bench.add_option("MODE", arguments_.mode, "What to time")
        ->required()
        ->transform(CLI::IsMember({"learn", "act", "train", "replay"}, CLI::ignore_case));
    subject(
        bench, "WORKLOAD|PRESET|FILE.toml",
        fmt::format("The shapes to time it at: {}, or a task's; for act, also a run or a policy",
                    fmt::join(workload_names(), ", ")))
        ->required();
    add_settings(bench);
    add_alone(bench);
    option(bench, "--seconds", arguments_.seconds, "S", "How long to measure [2]");
    option(bench, "--instructions", arguments_.instructions, "NAME",
           "The CPU's instruction set, such as avx2 [its best]");
    bench
        .add_option("--precision", arguments_.precision,
                    "What matmuls round their operands to; int8 is for act")
        ->transform(CLI::IsMember({"fp32", "tf32", "bf16", "int8"}, CLI::ignore_case));
    bench
        .add_option("--scenario", arguments_.scenario,
                    "For act: back to back, at 1 kHz with cold caches, or after new weights")
        ->transform(CLI::IsMember({"steady", "paced", "swaps"}, CLI::ignore_case));
    option(bench, "--out", arguments_.out, "FILE", "For act: keep the policy that was timed");

    CLI::App& exporter = command("export", export_file, "Write a policy for another runtime");
    subject(exporter, "DIR|POLICY", "A run's folder, or a policy file")->required();
    exporter.add_option("--format", arguments_.format, "What to write")
        ->required()
        ->transform(CLI::IsMember({"onnx", "c", "int8"}, CLI::ignore_case));
    add_settings(exporter);
    option(exporter, "--episodes", arguments_.episodes, "N",
           "To compare int8 with the original on [20]");
    option(exporter, "--out", arguments_.out, "FILE", "Where to write it");
    exporter.get_option("--out")->required();
    option(exporter, "--prefix", arguments_.prefix, "NAME", "Of the names in a C file [policy]");
    exporter.add_option("--agent", arguments_.agent, "Only this agent's actor")->type_name("N");

    command("import", import_elsewhere, "Make a policy of an ONNX model (in the Python package)")
        .prefix_command()
        ->fallthrough(false)
        ->set_help_flag();

    command("sweep", sweep_elsewhere,
            "Search for good settings, with Optuna (in the Python package)")
        .prefix_command()
        ->fallthrough(false)
        ->set_help_flag();

    subject(command("presets", list_presets, "List the presets, or print one"), "NAME", "A preset");
    command("settings", list_settings, "Print every setting, with its meaning and default");
    subject(command("inspect", inspect, "Describe a policy or a checkpoint"), "DIR|FILE",
            "What to describe")
        ->required();
    command("doctor", doctor, "Check every operation on this machine's devices")
        .add_option("--precision", arguments_.precision,
                    "What matmuls round their operands to: fp32, tf32 or bf16");
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help) {
      return app_.exit(help);
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> commands = app_.get_subcommands();
      refuse("{} (see qflint {}--help)", error.what(),
             commands.empty() ? "" : commands.front()->get_name() + " ");
    }
    if (chosen_ != nullptr) return chosen_(arguments_);
    tell("{}", app_.help());
    return 2;
  }

 private:
  CLI::App& command(const char* name, Command function, const char* help) {
    return *app_.add_subcommand(name, help)
                ->fallthrough()
                ->footer("Also: --device NAME, --threads N, --json")
                ->callback([this, function] { chosen_ = function; });
  }

  /// Adds the positional argument. It is named `form`, which an error then shows if it is missing.
  CLI::Option* subject(CLI::App& app, const char* form, const std::string& help) {
    return app.add_option(form, arguments_.subject, help)->type_name("");
  }

  static void option(CLI::App& app, const char* name, std::optional<std::string>& text,
                     const char* form, const char* help) {
    const auto keep = [&text](const std::string& given) { text = given; };
    app.add_option_function<std::string>(name, keep, help)->type_name(form);
  }

  void add_alone(CLI::App& app) {
    app.add_flag("--alone", arguments_.alone, "Under mpirun, share nothing with the other ranks");
  }

  void add_settings(CLI::App& app) {
    const auto keep = [this](const std::string& given) { arguments_.assignments.push_back(given); };
    app.add_option("--set", "Change a setting; `qflint settings` lists them")
        ->type_name("KEY=VALUE")
        ->expected(1)
        ->take_all()
        ->each(keep);
    option(app, "--seed", arguments_.seed, "N", "The seed");
  }

  CLI::App app_{"qflint: reinforcement learning in C++ and CUDA, from the kernels up", "qflint"};
  Arguments arguments_;
  Command chosen_ = nullptr;
};

int report_error(const char* message, int exit_code) {
  const Ranks* ranks = mpi::joined_world();
  const std::string who = ranks != nullptr ? fmt::format("rank {}: ", ranks->rank()) : "";
  std::fputs(("qflint: " + who + printable(message) + "\n").c_str(), stderr);
  return exit_code;
}

int outcome_of(const std::function<int()>& command) {
  try {
    const int exit_code = command();
    return finish_output() ? exit_code
                           : report_error("cannot write the output", std::max(exit_code, 1));
  } catch (const InputError& error) {
    return report_error(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return report_error("out of memory", 1);
  } catch (const std::exception& error) {
    return report_error(error.what(), 1);
  }
}

const Host* running_host = nullptr;
std::filesystem::path directory_at_start;

}  // namespace

int run_command(int argc, char** argv, const Host& host) {
  running_host = &host;
  directory_at_start = working_directory();
  return CommandLine().run(argc, argv);
}

const std::filesystem::path& first_directory() { return directory_at_start; }

std::filesystem::path from_first_directory(const std::filesystem::path& path) {
  return working_directory() == directory_at_start ? path : directory_at_start / path;
}

std::unique_ptr<Env> open_env(const EnvChoice& settings, bool images) {
  return is_hosted(settings) && *running_host ? (*running_host)(settings, images)
                                              : make_env(settings);
}

int exit_code_of(const std::function<int()>& command) {
  os::prepare_standard_streams();
  const int exit_code = outcome_of(command);
  constexpr int stopped_by_a_signal = 128;  // Every rank has then stopped cleanly.
  mpi::leave_world(exit_code > stopped_by_a_signal ? 0 : exit_code);
  return exit_code;
}

}  // namespace qflint::cli
