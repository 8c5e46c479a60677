#include "report/steps.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "report/call_tree.hpp"
#include "report/narrator.hpp"
#include "trace/slots.hpp"

namespace cairn::report {
namespace {

using trace::Effects;
using trace::Frame;

class StepPrinter {
 public:
  StepPrinter(trace::Reader& reader, Destination& output, bool shows_all)
      : replay_(reader),
        catalog_(&reader.catalog()),
        output_(&output),
        shows_all_(shows_all),
        has_threads_(reader.thread_count() > 1),
        stacks_(reader.thread_count() + std::size_t{2}) {}

  void print() {
    while (replay_.advance()) {
      const Effects& effects = replay_.effects();
      if (!is_of_interest(effects)) continue;
      print_heading(effects);
      for (const Effects::Transfer& transfer : effects.transfers) {
        print_transfer(transfer, &transfer == &effects.transfers.back());
      }
      if (effects.transfers.empty()) print_stack(effects.thread, true);
      output_->text += '\n';
    }
  }

 private:
  bool is_of_interest(const Effects& effects) const {
    const auto moves_stack = [this](const Effects::Assignment& assignment) {
      return assignment.id == catalog_->machine.stack_pointer;
    };
    const auto is_news = [](const Effects::Message& message) {
      return message.remark != trace::Remark::explanation;
    };
    return !effects.transfers.empty() || !effects.damage.empty() ||
           std::ranges::any_of(effects.assignments, moves_stack) ||
           std::ranges::any_of(effects.messages, is_news);
  }

  void print_heading(const Effects& effects) {
    std::string& text = output_->text;
    text += "Step " + std::to_string(replay_.position());
    if (has_threads_) text += ", thread " + std::to_string(effects.thread);
    if (effects.instruction != trace::none) {
      const auto [source, line] = catalog_->instructions[effects.instruction].location;
      if (source != trace::none) {
        text += ", " + trace::printable(base_name(catalog_->sources[source].path)) + ':' +
                std::to_string(line);
      }
    }
    text += ": " + narrator_.describe_step() + '\n';
    for (const Effects::Message& message : effects.messages) {
      if (message.remark == trace::Remark::explanation) continue;
      text += indented(message.text, message.remark == trace::Remark::finding ? "! " : "* ");
    }
  }

  // A library call begins and ends within one step, and only the step's last state is known.
  void print_transfer(const Effects::Transfer& transfer, bool is_last) {
    const Frame& frame = *transfer.frame;
    std::string& text = output_->text;
    std::vector<const Frame*>& stack = stacks_[frame.thread];
    if (transfer.way == Effects::Way::begins) {
      stack.push_back(&frame);
      text += "push " + frame.call;
    } else {
      stack.pop_back();
      text += "pop " + frame.call;
      if (!transfer.result.empty()) text += " = " + transfer.result;
      if (transfer.way == Effects::Way::unwinds) text += ", left without returning";
    }
    if (has_threads_) text += " in thread " + std::to_string(frame.thread);
    text += '\n';
    print_stack(frame.thread, is_last);
  }

  void print_stack(std::uint32_t thread, bool has_slots) {
    constexpr std::size_t outermost = 2;
    constexpr std::size_t innermost = 10;
    constexpr std::size_t with_slots = 2;
    const std::vector<const Frame*>& stack = stacks_[thread];
    std::string& text = output_->text;
    if (stack.empty()) text += "    (no frames)\n";
    for (std::size_t depth = 0; depth < stack.size(); ++depth) {
      if (!shows_all_ && depth == outermost && stack.size() > outermost + innermost + 1) {
        depth = stack.size() - innermost;
        text += "    ... " + std::to_string(depth - outermost) + " more frames\n";
      }
      const Frame& frame = *stack[depth];
      const bool is_active = depth + 1 == stack.size();
      text += (is_active ? "  > " : "    ") + frame.call + (is_active ? "  (active)\n" : "\n");
      if (has_slots && (shows_all_ || depth + with_slots >= stack.size())) print_slots(frame);
      output_->spill();
    }
  }

  void print_slots(const Frame& frame) {
    constexpr std::size_t label_width = 24;
    constexpr std::size_t size_width = 4;
    const std::size_t address_width = catalog_->machine.address_size == 8 ? 14 : 10;
    std::string& text = output_->text;
    const auto append = [&](const std::string& cell, std::size_t width) {
      text.append(cell).append(2 + width - std::min(width, cell.size()), ' ');
    };
    lay_out(replay_, frame, slots_);
    for (const trace::Slot& slot : slots_) {
      const trace::Reading reading = read_slot(replay_, frame, slot, replay_.memory());
      const std::string name = name_of(*catalog_, slot);
      text += "        ";
      append(where_is(*catalog_, slot), address_width);
      append(std::to_string(slot.size), size_width);
      append(std::string(label_of(slot.kind)) + (name.empty() ? "" : ' ' + name), label_width);
      text += reading.value;
      for (const std::string_view remark :
           {std::string_view(reading.remark), label_of(slot.zone)}) {
        if (!remark.empty()) text.append("  (").append(remark) += ')';
      }
      text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
  }

  trace::Replay replay_;
  Narrator narrator_{replay_};
  const trace::Catalog* catalog_;
  Destination* output_;
  bool shows_all_;
  bool has_threads_;
  std::vector<std::vector<const Frame*>> stacks_;  // By thread.
  std::vector<trace::Slot> slots_;
};

}  // namespace

void print_steps(trace::Reader& reader, Destination& output, bool shows_all) {
  StepPrinter(reader, output, shows_all).print();
  output.text += describe_ending(reader.ending());
}

}  // namespace cairn::report
