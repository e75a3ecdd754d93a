// A subcommand's options. Each is declared once, for the command line and for config.json, where its key
// is the flag with underscores. Only command.cpp sees the parser.
#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace graft::cli {

using Json = nlohmann::ordered_json;

class Processes;

struct Bounds {
  double least = 0;
  double most = 0;
};

class Command {
 public:
  // `name` is a flag such as "--batch-size", or a positional argument such as "DATA".
  void text(const std::string& name, std::string& value, const std::string& help);
  void texts(const std::string& name, std::vector<std::string>& values, const std::string& help);
  // Any number of them, apart or with commas.
  void words(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  // Words, each one of the choices.
  void choices(const std::string& name, std::vector<std::string>& values,
               const std::vector<std::string>& choices, const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  // T is int, int64_t, double, or a vector of ints or doubles. A default outside the bounds means "not set".
  template <typename T>
  void number(const std::string& name, T& value, Bounds bounds, const std::string& help);

  // Options that are declared from here on are listed under this heading.
  void heading(const std::string& title);
  void require(const std::string& name);
  void example(const std::string& text);
  void on_run(std::function<void()> run) { run_ = std::move(run); }

  std::string name() const;
  // Those that run this command together, or null for one alone.
  Processes* processes() const { return processes_; }
  bool given(const std::string& name) const;
  // Sets the options that the command line left out. Throws InputError for an unknown key or a bad value.
  void fill_from(const Json& values);
  Json values() const;

 private:
  friend class Program;
  struct Entry {
    std::string name, key;
    std::function<Json()> value;
  };

  explicit Command(CLI::App& app) : app_(app) {}
  void remember(const std::string& name, std::function<Json()> value);

  CLI::App& app_;
  std::vector<Entry> entries_;
  std::function<void()> run_;
  Processes* processes_ = nullptr;
};

class Program {
 public:
  Program(const std::string& description, std::function<std::string()> version);
  ~Program();

  Command& add(const std::string& name, const std::string& description);
  // Runs the chosen command, or prints the help or the version. Throws InputError for wrong usage.
  void run(int argc, const char* const* argv, Processes* processes);

 private:
  std::unique_ptr<CLI::App> app_;
  std::vector<std::unique_ptr<Command>> commands_;
};

}  // namespace graft::cli
