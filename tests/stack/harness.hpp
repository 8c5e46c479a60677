// Runs `cairn stack` on small programs, and reads its JSON.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "support/workspace.hpp"

namespace cairn::testing {

using Json = nlohmann::json;
using Names = std::vector<std::string>;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// A field of each of a thread's frames, as text. What is unknown is empty.
inline Names field_of(const Json& thread, const char* field) {
  Names values;
  for (const Json& frame : thread.at("frames")) {
    const Json& value = frame.at(field);
    values.push_back(value.is_string() ? value.get<std::string>()
                     : value.is_null() ? ""
                                       : value.dump());
  }
  return values;
}

struct Report : Outcome {
  Json json;

  const Json& thread(std::size_t index = 0) const { return json.at("threads").at(index); }
  const Json& frame(std::size_t index) const { return thread().at("frames").at(index); }
  Names functions() const { return field_of(thread(), "function"); }
};

class Stack : public ::testing::Test, protected Workspace {
 protected:
  // `cairn stack --json WORDS`, which must end with `status`.
  Report stack(const std::string& words, int status = 0) const {
    Report report{run("cairn stack --json " + words)};
    EXPECT_EQ(report.status, status) << words << '\n' << report.err;
    report.json = Json::parse(report.out);
    return report;
  }

  // What `cairn stack WORDS` says as it refuses.
  std::string refusal(const std::string& words, int status = 1) const {
    const Outcome outcome = run("cairn stack " + words);
    EXPECT_EQ(outcome.status, status) << words << '\n' << outcome.err;
    EXPECT_EQ(outcome.out, "") << words;
    return outcome.err;
  }

  // Writes program.c, and builds `program` from it with the usual headers included.
  void build(const std::string& source, const std::string& flags = {}) const {
    write("usual.h",
          "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <pthread.h>\n#include <signal.h>\n"
          "#include <spawn.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
          "#include <sys/time.h>\n#include <sys/wait.h>\n#include <unistd.h>\n");
    write("program.c", source);
    output_of("cc -g -w -include usual.h program.c -o program " + flags);
  }
};

}  // namespace cairn::testing
