#include "cli/trace_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "report/call_tree.hpp"
#include "report/page.hpp"

namespace cairn::cli {

TraceFile::TraceFile(std::string path, std::string page_path)
    : path_(std::move(path)), page_path_(std::move(page_path)) {}

trace::Writer& TraceFile::start() {
  const int access = page_path_.empty() ? O_WRONLY : O_RDWR;
  file_ =
      Descriptor(path_.empty() ? memfd_create("trace", MFD_CLOEXEC)
                               : open(path_.c_str(), access | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file_) throw system_failure("cannot write", name());
  return writer_.emplace(file_.get(), name(), catalog);
}

void TraceFile::finish(const trace::Ending& ending) {
  writer_->finish(ending);
  if (prints_tree()) {
    trace::Reader reader(file_.get(), name());
    report::Destination output;
    report::print_tree(reader, output);
    output.text += report::describe_ending(ending);
    return output.finish();
  }
  if (!ending.explanation.empty()) write_all(STDERR_FILENO, report::describe_ending(ending));
  if (page_path_.empty()) return;
  trace::Reader reader(file_.get(), name());
  report::write_file(page_path_, report::trace_page(reader));
}

}  // namespace cairn::cli
