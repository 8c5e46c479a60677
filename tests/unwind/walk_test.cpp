// The general walk over made-up memory, and the rules of real files against readelf's.
#include "unwind/walk.hpp"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <sstream>

#include "support/workspace.hpp"

namespace cairn::unwind {
namespace {

using dwarf::RowSearch;
using ::testing::ElementsAre;
using testing::Workspace;

constexpr unsigned rbp = 6;
constexpr unsigned rsp = 7;
constexpr std::uint64_t stack = 0x7000'0000;

// A program assembled from source, and a stack that the test fills in.
class Program : public ::testing::Test, public AddressSpace {
 protected:
  void assemble(const std::string& source) {
    workspace_.write("code.s", source + "\n");
    std::istringstream symbols(
        workspace_.output_of("gcc -nostdlib -static -Wl,-e,0 code.s -o code && nm code"));
    std::string kind;
    std::string name;
    for (std::uint64_t address = 0; symbols >> std::hex >> address >> kind >> name;) {
      labels_[name] = address;
    }
    module_ = *object::open_module(workspace_.path("code"), arena_);
    rules_ = arena_.make<ModuleRules>(*module_, arena_);
  }

  std::uint64_t at(const std::string& label) const { return labels_.at(label); }

  // The labels of the frames, and then why there are no more.
  std::vector<std::string> walk_from(std::uint64_t address, std::uint64_t frame_pointer,
                                     std::vector<std::uint64_t> words) {
    words_ = std::move(words);
    Frame frame{.address = CodeAddress::instruction(address)};
    frame.registers.set(rsp, stack);
    frame.registers.set(rbp, frame_pointer);
    std::vector<std::string> found;
    Walk walk(x86_64, *this, frame);
    while (walk.step()) {
      for (const auto& [name, value] : labels_) {
        if (value == walk.frame().address.value()) found.push_back(name);
      }
    }
    found.emplace_back(explain(walk.stop()));
    return found;
  }

  bool read(std::uint64_t address, std::span<std::uint8_t> into) override {
    const Bytes whole(reinterpret_cast<const std::uint8_t*>(words_.data()), 8 * words_.size());
    const Bytes source = address - stack < whole.size() ? whole.subspan(address - stack)
                                                        : module_->file.loaded_from(address);
    if (source.size() < into.size()) return false;
    std::copy_n(source.begin(), into.size(), into.begin());
    return true;
  }

  Rule rule_at(std::uint64_t address) override { return rules_->rule_at(address, 0); }

  bool is_code(std::uint64_t address) override {
    return module_->file.section(".text")->addresses.contains(address);
  }

 private:
  Workspace workspace_;
  Arena arena_;
  std::map<std::string, std::uint64_t> labels_;
  const object::Module* module_ = nullptr;
  ModuleRules* rules_ = nullptr;
  std::vector<std::uint64_t> words_;
};

const std::string root = R"(
  root: .cfi_startproc; .cfi_undefined %rip; call *8(%rax,%rbx); in_root: hlt; .cfi_endproc
)";
const std::string whole(explain(Stop::outermost));

TEST_F(Program, WithoutRulesEachPartOfAFunctionLeadsToItsCaller) {
  assemble(root + R"(
    caller:   push %rbp; mov %rsp, %rbp; call callee
    returned: call leaf
    from_leaf: hlt
    callee:   push %rbp
    pushed:   mov %rsp, %rbp
    body:     nop; pop %rbp
    leaving:  ret
    leaf:     nop; ret)");
  const auto callers = ElementsAre("returned", "in_root", whole);
  for (const char* label : {"callee", "leaving"}) {
    EXPECT_THAT(walk_from(at(label), stack + 8, {at("returned"), 0, at("in_root")}), callers);
  }
  const std::vector<std::uint64_t> pushed = {stack + 16, at("returned"), 0, at("in_root")};
  EXPECT_THAT(walk_from(at("pushed"), stack + 16, pushed), callers);
  EXPECT_THAT(walk_from(at("body"), stack, pushed), callers);
  EXPECT_THAT(walk_from(at("leaf"), stack + 8, {at("from_leaf"), 0, at("in_root")}),
              ElementsAre("from_leaf", "in_root", whole));
}

TEST_F(Program, AFramePointerIsBelievedOnlyWhenItLeadsToACall) {
  assemble(root + "body: nop; .skip 8, 0x90; no_call: nop");
  EXPECT_THAT(walk_from(at("body"), stack, {0, at("no_call")}),
              ElementsAre(explain(Stop::no_rule)));
}

TEST_F(Program, ACycleOfFramePointersEnds) {
  assemble("body: nop; call *%rax; again: nop");
  EXPECT_THAT(walk_from(at("body"), stack, {stack, at("again")}),
              ElementsAre("again", explain(Stop::no_rule)));
}

TEST_F(Program, BadRulesEndTheWalkWithTheirOwnReasons) {
  assemble(root + R"(
    unknown:  .cfi_startproc; .cfi_escape 0x3f; nop; .cfi_endproc
    volatile: .cfi_startproc; .cfi_def_cfa %rax, 8; nop; .cfi_endproc
    far:      .cfi_startproc; .cfi_def_cfa_offset 4096; nop; .cfi_endproc
    endless:  .cfi_startproc; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff; nop; .cfi_endproc
              .cfi_startproc; .cfi_same_value %rip; nop; itself: nop; .cfi_endproc)");
  const auto reason_at = [this](const char* label) { return walk_from(at(label), 0, {0}).back(); };
  EXPECT_EQ(reason_at("unknown"), explain(Stop::damaged_rule));
  EXPECT_EQ(reason_at("volatile"), explain(Stop::lost_register));
  EXPECT_EQ(reason_at("far"), explain(Stop::unreadable_stack));
  EXPECT_EQ(reason_at("endless"), explain(Stop::damaged_rule));
  EXPECT_EQ(reason_at("itself"), explain(Stop::no_progress));
}

// A row in the words of `readelf --debug-dump=frames-interp`, by the names of its columns.
std::string describe(const dwarf::FrameRow& row, const std::string& column) {
  static const std::vector<std::string> names = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                                 "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                                 "r12", "r13", "r14", "r15", "ra"};
  const auto signed_text = [](std::int64_t number) {
    return (number < 0 ? "" : "+") + std::to_string(number);
  };
  if (column == "CFA") {
    return row.cfa_expression ? "exp" : names.at(row.cfa_register) + signed_text(row.cfa_offset);
  }
  const auto [kind, operand] = row.registers.at(std::ranges::find(names, column) - names.begin());
  using enum dwarf::RegisterRule::Kind;
  switch (kind) {
    case same_value: return "s";
    case at_offset: return "c" + signed_text(operand);
    case offset: return "v" + signed_text(operand);
    case in_register: return "r" + std::to_string(operand);
    case at_expression: return "exp";
    case expression: return "vexp";
    default: return "u";
  }
}

TEST(ModuleRules, EveryRowOfTheCLibraryIsAsReadelfHasIt) {
  const std::string path = "/lib/x86_64-linux-gnu/libc.so.6";
  Arena arena;
  ModuleRules rules(**object::open_module(path, arena), arena);
  // Only each FDE's rows, and not one that starts where the function ends.
  const std::string table = Workspace().output_of(
      "readelf -wN --debug-dump=frames-interp " + path +
      R"( | sed 's/ ([a-z0-9]*)//g' | awk '/ CIE | ZERO /{end=""} / FDE /{end=substr($6,22); next})"
      R"( end!="" && NF>2 && $1""!=end')");
  std::vector<std::string> columns;
  int rows = 0;
  for (const std::string& line : testing::lines_of(table)) {
    std::istringstream stream(line);
    const std::vector<std::string> fields(std::istream_iterator<std::string>(stream), {});
    if (fields[0] == "LOC") columns = fields;
    if (fields[0] == "LOC" || fields.size() != columns.size()) continue;
    const Rule rule = rules.rule_at(std::stoull(fields[0], nullptr, 16), 0);
    ASSERT_EQ(rule.search, RowSearch::found) << line;
    for (std::size_t index = 1; index < fields.size(); ++index) {
      ASSERT_EQ(describe(rule.row, columns[index]), fields[index]) << line;
    }
    ++rows;
  }
  EXPECT_GT(rows, 10'000);
}

TEST(CallFrames, DamageToOneEntryLeavesMostOthersUsable) {
  Arena arena;
  const object::ObjectFile file = *object::open_object("/bin/true", arena);
  const object::Section& frames = *file.section(".eh_frame");
  const AddressRange code = file.section(".text")->addresses;
  std::mt19937 random(1);
  std::map<RowSearch, int> outcomes;
  for (int turn = 0; turn < 300; ++turn) {
    std::vector<std::uint8_t> bytes(frames.stored.begin(), frames.stored.end());
    for (int count = 0; count < 4; ++count) {
      bytes[random() % bytes.size()] = static_cast<std::uint8_t>(random());
    }
    const auto damaged = dwarf::CallFrames::indexed(
        {.bytes = bytes, .address = frames.addresses.begin}, code, arena);
    dwarf::FrameRow row;
    for (auto address = code.begin; address < code.end; address += 101) {
      ++outcomes[damaged.find_row(address, row)];
    }
  }
  EXPECT_GT(outcomes[RowSearch::damaged], 0);
  EXPECT_GT(outcomes[RowSearch::found], outcomes[RowSearch::absent]);
}

}  // namespace
}  // namespace cairn::unwind
