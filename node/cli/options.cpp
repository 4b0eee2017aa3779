#include "node/cli/options.hpp"

#include <CLI/CLI.hpp>

#include <filesystem>

#include "config/bad_input.hpp"
#include "node/cli/commands.hpp"
#include "protocol/units.hpp"

namespace potluck::cli {
namespace {

constexpr const char* job_help =
    R"(Several words are run as they are; one word is a line for sh; with none, each value is such a line.
Sources:       ::: A B   :::+ A B (paired)   :::: FILE   --array 1-100   or lines on stdin
Placeholders:  {} value   {.} without extension   {/} file name   {//} directory   {/.}   {2} by position   {#} task

Examples:
  potluck run --output '{}.gz' gzip -k {} ::: *.log
  potluck run --file model/ python3 model/fit.py {1} {2} ::: 0.1 0.01 ::: a b c
  find . -name '*.txt' | potluck run -k 'wc -w < {}')";

// Values go through callbacks: bound to a vector, CLI11 would take the command too, and split "[a,b]".
CLI::Option* add_value(CLI::App& app, const std::string& name, const std::string& type, const std::string& help,
                       std::function<void(const std::string&)> take) {
  const auto take_all = [take = std::move(take)](const CLI::results_t& values) {
    std::ranges::for_each(values, take);
    return true;
  };
  return app.add_option(name, take_all, help)->type_name(type);
}

template <class Text>
CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& type, const std::string& help,
                      Text& text) {
  return add_value(app, name, type, help, [&text](const std::string& value) { text = value; });
}

CLI::Option* add_list(CLI::App& app, const std::string& name, const std::string& type, const std::string& help,
                      std::vector<std::string>& list) {
  return add_value(app, name, type, help, [&list](const std::string& value) { list.push_back(value); })->take_all();
}

void add_switch(CLI::App& app, const std::string& name, const std::string& help, bool& value) {
  app.add_flag_callback(name, [&value] { value = true; }, help);
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "potluck " POTLUCK_RELEASE);
    add_home(app_);
    app_.require_subcommand(0, 1);
    app_.footer("Start with `potluck run echo ::: hello world`. `potluck COMMAND --help` tells more.");
    add_running_commands();
    add_job_commands();
    add_pool_commands();
  }

  std::optional<Options> parse(std::span<const std::string> arguments) {
    const std::span<const std::string> ours = split_off_command(arguments);
    try {
      app_.parse(std::vector(ours.rbegin(), ours.rend()));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      throw BadInput("{}; see `potluck {} --help`", printable(error.what()), name_);
    }
    if (options_.command == nullptr) throw BadInput("say what to do\n{}", app_.help());
    return std::move(options_);
  }

 private:
  void add_home(CLI::App& app) {
    add_text(app, "--home", "DIR", "The node to use (default: $POTLUCK_HOME, or $XDG_STATE_HOME/potluck)",
             options_.home);
  }

  CLI::App& add(const std::string& group, const std::string& name, const std::string& help,
                int (*command)(const Options&)) {
    CLI::App& app = *app_.add_subcommand(name, help)->group(group)->footer("");
    app.callback([this, command] { options_.command = command; });
    add_home(app);
    return app;
  }

  void add_json(CLI::App& app, const std::string& help = "Print JSON") {
    add_switch(app, "--json", help, options_.json);
  }

  void add_job_argument(CLI::App& app) {
    add_list(app, "JOB", "", "A job's id, the start of one, or `last`", options_.jobs)
        ->required()
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
  }

  void add_task_options(CLI::App& app) {
    JobOptions& job = options_.job;
    add_list(app, "--file", "PATH", "Ship this file or directory into each task's directory", job.files);
    add_list(app, "--output", "NAME", "Each task must make this, and it lands here", job.outputs);
    add_list(app, "--env", "NAME[=VALUE]", "Give tasks this variable", job.environment);
    add_switch(app, "--env-all", "Give tasks all of this shell's variables", job.whole_environment);
    add_list(app, "--require", "KEY=VALUE", "Run only on nodes with this label", job.required);
    add_text(app, "--timeout", "DURATION", "Fail an attempt that runs longer than this", job.timeout);
    add_text(app, "--retries", "N", "Try a task that fails up to N more times", job.retries);
    add_switch(app, "--checkpoint", "Tasks save their state in $POTLUCK_CHECKPOINT and exit 85, to go on from it",
               job.checkpoints);
    add_switch(app, "--network", "Let tasks use the network; none then starts twice unasked", job.network);
    add_switch(app, "--rerunnable", "Starting a --network task again does no harm", job.rerunnable);
    app.add_option("COMMAND", "What to run")->type_name("...");  // Only for the help: see split_off_command.
    add_text(app, "--name", "NAME", "What `jobs` calls it (default: the command)", job.name);
  }

  void add_job_options(CLI::App& app) {
    add_task_options(app);
    add_list(app, "--array", "FIRST-LAST[:STEP]", "A source of numbers; 0001-2000 pads", options_.job.arrays);
    add_text(app, "--repeat", "N", "N tasks with no value, or N for each value", options_.job.repeat);
    add_text(app, "--max-fails", "N", "Stop the job once N tasks have failed", options_.job.max_fails);
    add_switch(app, "-0,--null", "Values in files and on stdin end with NUL, not newline", options_.job.nul_separated);
    app.footer(job_help);
  }

  void add_attach_options(CLI::App& app) {
    add_switch(app, "-k,--keep-order", "Print output in task order, not as tasks end", options_.keep_order);
    add_switch(app, "-q,--quiet", "No progress bar and no summary", options_.quiet);
    add_json(app, "Print a line of JSON for each task, in place of its output");
  }

  void add_running_commands() {
    const std::string group = "Running";
    CLI::App& run_app = add(group, "run", "Run a command for each value, and print the output", run);
    add_job_options(run_app);
    add_attach_options(run_app);

    CLI::App& submit_app = add(group, "submit", "The same, but only print the job's id once it is safe", submit);
    add_job_options(submit_app);
    add_json(submit_app);

    CLI::App& wait_app = add(group, "wait", "Follow a job as `run` does; Ctrl-C only detaches", wait);
    add_job_argument(wait_app);
    add_attach_options(wait_app);
    add_text(wait_app, "--into", "DIR", "Deliver files here (default: the current directory)", options_.into);

    CLI::App& exec_app = add(group, "exec", "Run one command, with live output and its own exit status", exec);
    add_task_options(exec_app);
    add_text(exec_app, "-c", "LINE", "A line for sh, in place of a command", options_.job.line);
    add_switch(exec_app, "--detach", "Print the job's id instead of waiting", options_.job.detach);
  }

  void add_job_commands() {
    const std::string group = "Jobs";
    add_json(add(group, "jobs", "List the pool's jobs", jobs));
    CLI::App& status_app = add(group, "status", "Show how a job stands", status);
    CLI::App& results_app = add(group, "results", "List a job's ended tasks", results);
    CLI::App& logs_app = add(group, "logs", "Print what one task printed", logs);
    CLI::App& why_app = add(group, "why", "Say why a job, or one task, is where it is", why);
    for (CLI::App* app : {&status_app, &results_app, &logs_app, &why_app}) {
      add_job_argument(*app);
      add_json(*app);
    }
    add_text(logs_app, "TASK", "", "The task's number, from 1", options_.task)->required();
    add_text(why_app, "TASK", "", "The task's number, from 1", options_.task);
    for (CLI::App* app :
         {&add(group, "cancel", "Stop jobs; results so far are kept", cancel),
          &add(group, "retry", "Run again the tasks that failed, were lost or were cancelled", retry),
          &add(group, "rm", "Stop jobs, and delete their results and files from every keeper", remove_jobs)}) {
      add_list(*app, "JOB", "", "Ids, starts of ids, or `last`", options_.jobs)
          ->required()
          ->expected(1, -1)
          ->allow_extra_args();
      add_json(*app);
    }
  }

  void add_node_options(CLI::App& app) {
    for (const config::Setting& setting : config::all_settings()) {
      const std::string key(setting.key);
      const std::string help(setting.help);
      if (setting.kind == config::Setting::Kind::flag) {
        app.add_flag_function(
            "--" + key, [this, key](std::int64_t on) { options_.settings[key] = {on > 0 ? "true" : ""}; }, help);
        continue;
      }
      CLI::Option* option =
          add_value(app, "--" + key, std::string(setting.value_name), help, [this, key](std::string value) {
            if (key == "expose" && !value.empty())
              value = (std::filesystem::absolute(value) / "").lexically_normal().parent_path();
            options_.settings[key].push_back(std::move(value));
          });
      if (setting.kind == config::Setting::Kind::list) option->take_all();
    }
    add_switch(app, "--foreground", "Stay in the foreground, and log to stderr", options_.foreground);
    add_json(app);
    app.footer("Options are remembered. An empty value, such as --label '', restores the default.");
  }

  void add_pool_commands() {
    const std::string group = "The pool";
    add_node_options(add(group, "up", "Start this machine's node", up));
    CLI::App& invite_app = add(group, "invite", "Print a ticket with which another machine can join", invite);
    add_text(invite_app, "--role", "member|admin", "An admin can invite others (default: member)", options_.role);
    add_text(invite_app, "--uses", "N", "How many nodes can join with it (default: 1)", options_.uses);
    add_text(invite_app, "--expires", "DURATION", "How long it is good for (default: 24h)", options_.expires);
    CLI::App& join_app = add(group, "join", "Join the pool that issued a ticket", join_pool);
    add_list(join_app, "TICKET", "", "What `potluck invite` printed", options_.ticket)
        ->required()
        ->expected(1, -1)
        ->allow_extra_args();
    add_node_options(join_app);
    add_json(add(group, "nodes", "List the pool's nodes", nodes));
    add_switch(add(group, "down", "Hand over work and ledgers, and stop the node", down), "--now",
               "Do not wait for anybody", options_.at_once);
  }

  // Where the options of `app` end.
  static std::size_t skip_options(const CLI::App& app, std::span<const std::string> arguments, std::size_t position) {
    while (position < arguments.size() && arguments[position].starts_with('-') && arguments[position] != "--") {
      const std::string& word = arguments[position++];
      const bool is_long = word.starts_with("--");
      const CLI::Option* option = app.get_option_no_throw(word.substr(0, is_long ? word.find('=') : 2));
      if (option == nullptr) {
        throw BadInput("there is no option {}; see `potluck {}--help`", cited(word),
                       app.get_parent() == nullptr ? "" : app.get_name() + " ");
      }
      if (option->get_expected_min() > 0 && (is_long ? !word.contains('=') : word.size() == 2)) ++position;
    }
    return std::min(position, arguments.size());
  }

  // A task's command never reaches CLI11, which would take options and subcommands out of it.
  std::span<const std::string> split_off_command(std::span<const std::string> arguments) {
    std::size_t position = skip_options(app_, arguments, 0);
    if (position == arguments.size()) return arguments;
    name_ = arguments[position];
    const auto found = app_.get_subcommands([this](CLI::App* each) { return each->get_name() == name_; });
    if (found.empty()) throw BadInput("there is no command {}; `potluck --help` lists them", cited(name_));
    if (found.front()->get_option_no_throw("--file") == nullptr) return arguments;
    position = skip_options(*found.front(), arguments, position + 1);
    const bool has_dashes = position < arguments.size() && arguments[position] == "--";
    const auto words = arguments.subspan(position + (has_dashes ? 1 : 0));
    options_.job.words.assign(words.begin(), words.end());
    return arguments.first(position);
  }

  CLI::App app_{"Pools machines to run commands, with no central scheduler.", "potluck"};
  Options options_;
  std::string name_;
};

}  // namespace

std::optional<Options> parse_options(std::span<const std::string> arguments) {
  if (arguments.empty() || arguments.front() != "help") return Parser().parse(arguments);
  std::vector<std::string> asking(arguments.begin() + 1, arguments.end());
  asking.emplace_back("--help");
  return Parser().parse(asking);
}

}  // namespace potluck::cli
