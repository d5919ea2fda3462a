// The part of RunWriter that keeps a second copy of the run. A failure there ends only the copy.
#include "reports/store/run_directory.hpp"

namespace pairqual {

namespace fs = std::filesystem;

void RunWriter::keep_copy_in(const fs::path& folder) {
  try {
    fs::create_directories(folder);
    copy_ = std::make_unique<RunWriter>(RunWriter{folder, 0});  // takes its lock
    fs::copy(path_, folder,
             fs::copy_options::recursive | fs::copy_options::overwrite_existing |
                 fs::copy_options::skip_symlinks);
    copy_->remove_reports();
  } catch (const std::runtime_error& error) {
    drop_copy(error);
  }
}

void RunWriter::drop_copy(const std::exception& error) const {
  copy_.reset();
  copy_problem_ = error.what();
}

void RunWriter::repeat_in_copy(const std::function<void(const RunWriter&)>& write) const {
  try {
    if (copy_) write(*copy_);
  } catch (const std::runtime_error& error) {
    drop_copy(error);
  }
}

const std::string& RunWriter::finish_copy() const {
  repeat_in_copy([&](const RunWriter& copy) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{path_}) {
      const fs::path name = entry.path().lexically_relative(path_);
      if (entry.is_symlink() || !entry.is_regular_file() || name == record_file ||
          name == journal_file || name.parent_path() == evidence_folder)
        continue;
      fs::create_directories((copy.path_ / name).parent_path());
      fs::copy_file(entry.path(), copy.path_ / name, fs::copy_options::overwrite_existing);
    }
  });
  return copy_problem_;
}

}  // namespace pairqual
