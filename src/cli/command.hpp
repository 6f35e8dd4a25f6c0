// A command is a description of its parameters and a function. To add one, write a file like verify.cpp and list it in
// commands.hpp. Every command also takes --json, --all and --help.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "topoplan/error.hpp"

namespace topoplan::cli {

/// The process's exit status. To end with `bad_input`, throw Error.
enum class Status : std::uint8_t { done = 0, fault_found = 1, bad_input = 2 };

struct Parameter {
  std::string name;  ///< "SIZE" is positional and required; "--root" is an option.
  std::string help;
  std::string value{};  ///< What an option takes, such as "FILE"; empty for a flag.
  std::string alias{};  ///< Such as "-o".
  bool repeatable = false;
  bool optional = false;  ///< For the last positional one.
};

/// What the user typed, by the parameters' names.
class Arguments {
 public:
  void set(const std::string& name, std::vector<std::string> texts) { texts_[name] = std::move(texts); }

  [[nodiscard]] bool has(const std::string& name) const { return texts_.contains(name); }
  [[nodiscard]] bool json() const { return has("--json"); }
  /// Of a positional parameter, or an option that is known to be there.
  [[nodiscard]] const std::string& text(const std::string& name) const { return texts_.at(name).front(); }
  /// Of a repeatable option.
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const {
    return has(name) ? texts_.at(name) : std::vector<std::string>();
  }
  [[nodiscard]] std::optional<std::string> find(const std::string& name) const {
    return has(name) ? std::optional(text(name)) : std::nullopt;
  }

  /// The value as `parse` reads it, if it was given. An Error from `parse` gains the parameter's name.
  template <typename Parse>
  [[nodiscard]] auto find(const std::string& name, Parse parse) const
      -> std::optional<std::invoke_result_t<Parse, const std::string&>> {
    try {
      return has(name) ? std::optional(parse(text(name))) : std::nullopt;
    } catch (const Error& error) {
      throw Error(name + ": " + error.what());
    }
  }

 private:
  std::map<std::string, std::vector<std::string>> texts_;
};

/// A whole number from 0 to 2^31 - 1, for Arguments::find. Throws Error.
int parse_count(std::string_view text);

/// Whether it is the second of two names, in any case. Throws Error if it is neither.
bool is_second_of(std::string_view text, std::string_view first, std::string_view second);

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  ///< Whole command lines.
  std::vector<Parameter> parameters;
  Status (*run)(const Arguments&);
};

}  // namespace topoplan::cli
