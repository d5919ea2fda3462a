// The files that `import` is given: by name, in folders and in ZIP files.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace pairqual {

struct InputFile {
  std::string path;                   // "logs.zip/0_test.txt"
  std::function<std::string()> read;  // throws InputError, which does not name the file
  bool in_zip = false;
};

// In natural order. A job's log comes once, although GitHub also stores each of its steps. Files
// whose names show that they hold no results are added to `passed_over`. Throws InputError, also
// for a folder or a ZIP file with nothing to read.
void for_each_input_file(const std::string& path, std::vector<std::string>& passed_over,
                         const std::function<void(const InputFile&)>& visit);

}  // namespace pairqual
