#pragma once

#include <charconv>
#include <concepts>
#include <map>
#include <string>
#include <vector>

namespace graft::engine {

// A number, a bool, a text or a list of those, as it would be typed. An empty list leaves the default.
class Value {
 public:
  Value() = default;
  template <std::convertible_to<std::string> Text>
  Value(const Text& text) : words_(1, text) {}
  template <std::integral Whole>
  Value(Whole number) : words_{std::to_string(number)} {}
  template <std::floating_point Real>
    requires(sizeof(Real) <= sizeof(double))
  Value(Real number) {
    char text[512];  // for any double
    words_.emplace_back(text, std::to_chars(text, std::end(text), number, std::chars_format::fixed).ptr);
  }
  Value(std::initializer_list<Value> items) : Value(std::vector<Value>(items)) {}
  template <typename Item>
  Value(const std::vector<Item>& items) {
    for (const auto& item : items) append(item);
  }

  const std::vector<std::string>& words() const { return words_; }

 private:
  void append(const Value& item) { words_.insert(words_.end(), item.words_.begin(), item.words_.end()); }

  std::vector<std::string> words_;
};

// The command line's options with the same defaults, named as its flags are but with underscores:
//   {{"arch", "gnn=gat"}, {"epochs", 20}, {"dropout", {0.5, 0.1, 0.5}}, {"full_batch", true}}
// A function throws InputError for one that it does not take, and lists those that it does.
using Options = std::map<std::string, Value>;

}  // namespace graft::engine
