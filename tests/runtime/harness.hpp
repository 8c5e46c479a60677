// Builds the programs in programs/ against the library, and runs them.
//
// bench/machines.sh runs the same tests for other machines. It puts their compilers on PATH, and
// sets LIBRARY, PRELOAD and SHOW to use their builds, and RUN to the emulator.
#pragma once

#include <gmock/gmock.h>

#include "support/workspace.hpp"

namespace cairn::testing {

class Programs : public ::testing::Test {
 protected:
  Programs() {
    workspace.output_of(
        "cp \"$CAIRN_SOURCE\"/tests/runtime/programs/* . && ln -s \"${SHOW:-" SHOW_OBJECT
        "}\" show.o");
  }

  static bool is_static(std::string_view command) {
    return command.find("-static") != std::string::npos;
  }

  void build(const std::string& command, const std::string& libraries = "") const {
    workspace.output_of("library=(" LINK_CORE ")\n" + command +
                        " -g -I\"$CAIRN_SOURCE/include\" -o program " + libraries +
                        " ${LIBRARY:-\"${library[@]}\"}");
  }

  void build_with_hooks(const std::string& command) const {
    build(command, is_static(command) ? "-lcairn-hooks " WRAP : "-lcairn-hooks");
  }

  // Through ccache, as these take longer to compile than to run.
  void compile(const std::string& command) const {
    workspace.output_of("ln -sfn \"$CAIRN_SOURCE/include\" include\nccache " + command +
                        " -c -g -fdebug-prefix-map=$PWD=. -Iinclude");
  }

  void build_plugin(const std::string& name, int size, const std::string& flags = "") const {
    workspace.output_of("gcc -g -O2 -shared -fPIC plugin.c -DNAME=in_" + name +
                        " -DSIZE=" + std::to_string(size) + " -o " + name + ".so " + flags);
  }

  Outcome start(const std::string& arguments, const std::string& settings = "") const {
    return workspace.run("ulimit -c 0 -s 8192; exec 3>&2 2>/dev/null\ntimeout -s KILL 100 env " +
                         settings + " $RUN ./program 2>&3 " + arguments);
  }

  std::vector<std::string> run(const std::string& arguments = "") const {
    return lines_of(workspace.output_of("timeout 100 $RUN ./program " + arguments));
  }

  std::string line(const std::string& file, const std::string& marker) const {
    return std::to_string(line_with(workspace.read(file), marker));
  }

  Workspace workspace;
};

// The parameter is the start of a compiler's command.
class Built : public Programs, public ::testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    if (IS_SHARED && is_static(GetParam())) {
      GTEST_SKIP() << "a static program needs the static library";
    }
  }
};

}  // namespace cairn::testing
