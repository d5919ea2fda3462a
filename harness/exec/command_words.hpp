// A user's command as words. No shell ever reads them, so a device's label stays text.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace pairqual {

// Replaces each {name} that `values` has. What is put in is not looked at again.
std::string fill_placeholders(std::string_view word,
                              const std::map<std::string, std::string>& values);

// The same values for the environment: PAIRQUAL_INITIATOR_HOST for {initiator_host}.
std::map<std::string, std::string> variables_for(const std::map<std::string, std::string>& values);

// Whether pairqual itself gives {NAME} a value.
bool is_placeholder(std::string_view name);

bool uses_port(const std::vector<std::string>& words);

// What looks like a placeholder in the words and is none: probably a typing mistake.
std::vector<std::string> unknown_placeholders(const std::vector<std::string>& words);

// Splits at spaces, keeping what is in single or double quotes together. Throws InputError.
std::vector<std::string> split_words(std::string_view text);

}  // namespace pairqual
