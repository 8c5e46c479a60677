#include "report/page.hpp"

#include "base/path.hpp"
#include "report/call_tree.hpp"
#include "report/flame.hpp"
#include "report/narrator.hpp"
#include "report/page_data.hpp"
#include "report/page_shell.hpp"
#include "report/profile.hpp"
#include "report/slot_history.hpp"
#include "trace/call_walk.hpp"

namespace cairn::report {
namespace {

using trace::Effects;

enum class Shows : std::uint8_t { listing, steps, calls };

std::string title_of(const trace::Catalog& catalog) {
  std::string title;
  for (const std::string& word : catalog.command) {
    const bool is_program = &word == catalog.command.data();
    (title += is_program ? "" : " ") += is_program ? base_name(word) : word;
  }
  return title;
}

void write_catalog(PageData& data, const trace::Catalog& catalog, Shows shows,
                   const trace::Ending& ending) {
  const trace::Machine& machine = catalog.machine;
  const bool ended_well = ending.cause == trace::Cause::exit;
  data.record(Record::about, title_of(catalog), shows, clock_of(catalog), machine.stack_pointer + 1,
              machine.frame_pointer + 1, describe_ending(ending), ended_well);
  for (const trace::Function& function : catalog.functions) {
    data.record(Record::function, function.name, function.first_instruction,
                function.instruction_count);
  }
  if (shows == Shows::calls) return;
  for (const trace::Register& entry : machine.registers) {
    data.record(Record::register_info, entry.name, entry.role, entry.saver);
  }
  for (const trace::Source& source : catalog.sources) {
    data.record(Record::source, source.path, source.text);
  }
  for (const trace::Instruction& instruction : catalog.instructions) {
    data.record(Record::instruction, trace::hex_text(instruction.address), instruction.text,
                instruction.location.source + 1, instruction.location.line,
                instruction.action == trace::Action::call, instruction.part);
  }
  for (int kind = 0; kind <= static_cast<int>(trace::SlotKind::heap); ++kind) {
    data.record(Record::slot_label, label_of(static_cast<trace::SlotKind>(kind)));
  }
  for (int zone = 0; zone <= static_cast<int>(trace::Zone::off_stack); ++zone) {
    data.record(Record::zone_label, label_of(static_cast<trace::Zone>(zone)));
  }
}

void write_effects(PageData& data, const trace::Replay& replay) {
  const Effects& effects = replay.effects();
  for (const auto& [way, frame, result] : effects.transfers) {
    if (way == Effects::Way::begins) {
      data.record(Record::frame_begins, frame->caller, frame->thread, frame->function + 1,
                  frame->is_stepped, frame->call);
    } else {
      data.record(Record::frame_ends, frame->id, way == Effects::Way::returns, result);
    }
  }
  for (const auto& [thread, id, before] : effects.assignments) {
    const trace::RegisterValue& value = replay.thread(thread).registers[id];
    if (value == before) continue;
    data.record(Record::assignment, thread, id, register_text(replay.catalog().machine, id, value));
  }
  for (const Effects::Store& store : effects.stores) {
    const std::size_t size = store.kind == Effects::StoreKind::lost ? 0 : store.size;
    data.record(Record::store, store.address, store.size, store.kind,
                as_text(Bytes(effects.stored_bytes).subspan(store.offset, size)));
  }
  if (!effects.output.empty()) data.record(Record::output, effects.output);
  for (const auto& [remark, rule, text] : effects.messages) {
    if (remark == trace::Remark::explanation) continue;
    data.record(Record::note, remark == trace::Remark::finding, rule, text);
  }
}

void write_steps(PageData& data, trace::Reader& reader) {
  trace::Replay replay(reader);
  Narrator narrator(replay);
  SlotHistory slots(replay, data);
  while (replay.advance()) {
    const Effects& effects = replay.effects();
    const std::vector<trace::Frame*>& open = replay.thread(effects.thread).frames;
    data.record(Record::step, effects.thread, effects.instruction + 1,
                open.empty() ? trace::global_frame : open.back()->id, narrator.describe_step());
    write_effects(data, replay);
    slots.follow_step();
  }
}

void write_calls(PageData& data, trace::Reader& reader) {
  constexpr std::size_t most_calls = 50'000;
  constexpr std::size_t most_characters = 120;
  find_spans(reader, most_calls, [&](const Span& span) {
    std::string_view arguments = span.arguments;
    const bool is_cut = arguments.size() > most_characters;
    if (is_cut) arguments = arguments.substr(0, arguments.rfind(' ', most_characters) + 1);
    data.record(Record::span, span.thread, span.depth, span.function, span.start, span.end,
                span.gathered,
                is_cut ? std::string(arguments.empty() ? "(" : arguments) + "...)" : arguments);
  });
  for (const FunctionTotals& sums : total_by_function(reader)) {
    data.record(Record::totals, sums.function, sums.calls, sums.self, sums.total);
  }
}

template <typename Write>
std::string page_with(Write write) {
  std::string page(page_before_data);
  PageData data(page);
  write(data);
  data.finish();
  page += page_after_data;
  return page;
}

}  // namespace

std::string trace_page(trace::Reader& reader) {
  return page_with([&](PageData& data) {
    const bool has_steps = reader.step_count() > 0;
    write_catalog(data, reader.catalog(), has_steps ? Shows::steps : Shows::calls, reader.ending());
    (has_steps ? write_steps : write_calls)(data, reader);
  });
}

std::string listing_page(const trace::Catalog& catalog) {
  return page_with([&](PageData& data) {
    write_catalog(data, catalog, Shows::listing, {.cause = trace::Cause::exit});
  });
}

}  // namespace cairn::report
