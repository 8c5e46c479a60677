// Cairn's handler for crashes.cpp. MISCHIEF makes the report itself hang or fault.
#include <cairn/cairn.hpp>
#include <unistd.h>

#include <cstdlib>

void install_handler() {
  cairn::CrashOptions options;
  const char* mischief = std::getenv("MISCHIEF");
  if (mischief != nullptr && *mischief == 'h') {
    options.milliseconds = 100;
    options.style.keep = [](const cairn::Frame&) { return pause() == 0; };
  } else if (mischief != nullptr) {
    options.style.keep = [](const cairn::Frame& frame) {
      return *(frame.file.data() + (1L << 46)) == 0;
    };
  }
  cairn::install_crash_handler(options);
}
