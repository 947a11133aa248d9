#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace boxscore {

// A fault in the caller's data. Python sees it as boxscore.InputError.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Concatenates strings and numbers into a message.
template <class... Parts>
std::string describe(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// Throws an InputError whose message is `describe(parts...)`. It is never inlined, so that a check
// in a hot loop costs only its branch.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void throw_input_error(const Parts&... parts) {
  throw InputError(describe(parts...));
}

}  // namespace boxscore
