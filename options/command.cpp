#include "options/command.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <nlohmann/json.hpp>
#include <sstream>

#include "data/input_error.hpp"
#include "data/number_text.hpp"

namespace graft {
namespace {

// In place of the parser's own conversion, which lets NaN through a range, reads 010 as octal, and follows
// the locale of a program that embeds graft.
template <typename Number>
CLI::Validator within(Bounds bounds) {
  const auto check = [=](const std::string& text) -> std::string {
    const std::optional<Number> value = parsed<Number>(text);
    if (value && *value >= bounds.least && *value <= bounds.most) return {};
    return fmt::format("\"{}\" is not {} from {} to {}", text,
                       std::is_integral_v<Number> ? "a whole number" : "a number", bounds.least, bounds.most);
  };
  return {check, ""};
}

std::string key_of(const std::string& name) {
  std::string key = CLI::detail::to_lower(name.substr(std::min(name.size(), name.find_first_not_of('-'))));
  std::ranges::replace(key, '-', '_');
  return key;
}

void take_words(CLI::Option& option, const std::vector<std::string>& words) {
  try {
    option.add_result(words)->run_callback();
  } catch (const CLI::Error& error) {
    throw InputError(error.what());
  }
}

std::string example_footer(const std::string& text) { return "Example:\n  " + text; }

}  // namespace

Command::Command(const std::string& name) : own_app_(std::make_shared<CLI::App>("", name)), app_(*own_app_) {
  app_.set_help_flag();
}

void Command::remember(const std::string& name, std::function<Json()> value) {
  entries_.push_back({name, key_of(name), std::move(value)});
}

void Command::text(const std::string& name, std::string& value, const std::string& help) {
  app_.add_option(name, value, help)->capture_default_str();
  remember(name, [&value] { return value.empty() ? Json() : Json(value); });
}

void Command::texts(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  // Each use takes one value, as it is: the parser would otherwise split one in square brackets.
  const auto take = [&values](const CLI::results_t& given) { return values = given, true; };
  app_.add_option(name, take, help)->type_name("TEXT")->take_all();
  remember(name, [&values] { return Json(values); });
}

void Command::choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
                     const std::string& help) {
  text(name, value, help);
  app_.get_option(name)->transform(CLI::IsMember(choices, CLI::ignore_case));
}

void Command::words(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_.add_option(name, values, help)->delimiter(',')->allow_extra_args(!name.starts_with('-'));
  remember(name, [&values] { return Json(values); });
}

void Command::choices(const std::string& name, std::vector<std::string>& values,
                      const std::vector<std::string>& choices, const std::string& help) {
  words(name, values, help);
  app_.get_option(name)->transform(CLI::IsMember(choices, CLI::ignore_case));
}

void Command::flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag(name, value, help);
}

template <typename T>
void Command::number(const std::string& name, T& value, Bounds bounds, const std::string& help) {
  const auto add = [&]<typename Number>(const std::function<void(std::vector<Number>)>& take) {
    const auto convert = [take](const CLI::results_t& words) {
      std::vector<Number> numbers(words.size());
      std::ranges::transform(words, numbers.begin(),
                             [](const std::string& word) { return *parsed<Number>(word); });
      return take(numbers), true;
    };
    return app_.add_option(name, convert, help)
        ->type_name(std::is_integral_v<Number> ? "INT" : "FLOAT")
        ->check(within<Number>(bounds));
  };
  if constexpr (std::is_arithmetic_v<T>) {
    CLI::Option* option =
        add.template operator()<T>([&value](const auto& numbers) { value = numbers.at(0); });
    if (value >= bounds.least) option->default_str(fmt::format("{}", value));
    remember(name, [&value, bounds] { return value >= bounds.least ? Json(value) : Json(); });
  } else {
    CLI::Option* option =
        add.template operator()<typename T::value_type>([&value](const T& numbers) { value = numbers; });
    option->take_all()->delimiter(',');
    if (!value.empty()) option->default_str(fmt::format("{}", fmt::join(value, ",")));
    remember(name, [&value] { return Json(value); });
  }
}

template void Command::number(const std::string&, int&, Bounds, const std::string&);
template void Command::number(const std::string&, int64_t&, Bounds, const std::string&);
template void Command::number(const std::string&, double&, Bounds, const std::string&);
template void Command::number(const std::string&, std::vector<int>&, Bounds, const std::string&);
template void Command::number(const std::string&, std::vector<double>&, Bounds, const std::string&);

void Command::heading(const std::string& title) { app_.option_defaults()->group(title); }

void Command::require(const std::string& name) { app_.get_option(name)->required(); }

void Command::example(const std::string& text) { app_.footer(example_footer(text)); }

std::string Command::name() const { return app_.get_name(); }

bool Command::given(const std::string& name) const {
  const CLI::Option* option = app_.get_option_no_throw(name);
  return option != nullptr && option->count() > 0;
}

void Command::set(const std::string& key, const std::vector<std::string>& words) {
  std::vector<std::string> keys;
  for (CLI::Option* option : app_.get_options()) {
    if (keys.emplace_back(key_of(option->get_name())) != key_of(key)) continue;
    if (!words.empty()) take_words(*option, words);
    return;
  }
  throw InputError(fmt::format("{} has no option \"{}\"; it takes {}", name(), key, fmt::join(keys, ", ")));
}

void Command::fill_from(const Json& values) {
  for (const auto& [key, value] : values.items()) {
    const auto entry = std::ranges::find(entries_, key, &Entry::key);
    if (entry == entries_.end())
      throw InputError(fmt::format("{} has no option \"{}\"", app_.get_name(), key));
    if (given(entry->name) || value.empty()) continue;
    std::vector<std::string> words;
    for (const Json& item : value) words.push_back(item.is_string() ? item.get<std::string>() : item.dump());
    take_words(*app_.get_option(entry->name), words);
  }
}

Json Command::values() const {
  Json values;
  for (const Entry& entry : entries_) values[entry.key] = entry.value();
  return values;
}

Program::Program(const std::string& description, const std::string& example,
                 std::function<std::string()> version)
    : app_(std::make_unique<CLI::App>(description, "graft")) {
  app_->set_version_flag("--version", std::move(version), "Print the version and what this build has");
  app_->require_subcommand(0, 1);
  app_->footer(example_footer(example));
}

Program::~Program() = default;

Command& Program::add(const std::string& name, const std::string& description) {
  return *commands_.emplace_back(new Command(*app_->add_subcommand(name, description)));
}

std::string Program::run(int argc, const char* const* argv) {
  try {
    app_->parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app_->exit(request, text, text);
    return text.str();
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{} (--help lists the options)", error.what()));
  }
  const auto chosen =
      std::ranges::find_if(commands_, [](const auto& command) { return command->app_.parsed(); });
  if (chosen == commands_.end()) throw InputError("name a command\n" + app_->help());
  (*chosen)->run_();
  return {};
}

}  // namespace graft
