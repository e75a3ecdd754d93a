// A set of options. One declaration serves the command line, the library and, if it takes a value,
// config.json; in the last two its key is the flag with underscores. Only command.cpp sees the parser.
#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace graft {

using Json = nlohmann::ordered_json;

// Takes what a user should know, and that is no failure.
using Notes = std::function<void(std::string_view)>;

struct Bounds {
  double least = 0;
  double most = 0;
};

class Command {
 public:
  // One that is no part of a program, and takes its values from set().
  explicit Command(const std::string& name);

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
  bool given(const std::string& name) const;
  // These two throw InputError for an unknown key or a bad value. The second sets only the options that the
  // command line left out.
  void set(const std::string& key, const std::vector<std::string>& words);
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

  std::shared_ptr<CLI::App> own_app_;
  CLI::App& app_;
  std::vector<Entry> entries_;
  std::function<void()> run_;
};

class Program {
 public:
  Program(const std::string& description, const std::string& example, std::function<std::string()> version);
  ~Program();

  Command& add(const std::string& name, const std::string& description);
  // Runs the chosen command, or returns the help or the version to print. Throws InputError for wrong usage.
  std::string run(int argc, const char* const* argv);

 private:
  std::unique_ptr<CLI::App> app_;
  std::vector<std::unique_ptr<Command>> commands_;
};

}  // namespace graft
