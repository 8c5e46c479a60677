#include "report/address_batch.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "base/failure.hpp"
#include "report/output.hpp"

namespace cairn::report {
namespace {

constexpr std::uint64_t unlisted = UINT64_MAX;

// Below these, starting a thread costs more than it saves.
constexpr std::size_t groups_for_a_thread = 4;
constexpr std::uint64_t inflating_for_a_thread = 256 << 10;

constexpr std::size_t most_threads = Replies::most_threads;

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : most_threads;
}

}  // namespace

void Replies::start(std::size_t count) {
  // A new arena costs two system calls, which is as much as answering one address does.
  constexpr std::size_t worth_keeping = 256 << 10;
  texts_.assign(count, {});
  for (std::optional<Arena>& store : stores_) {
    if (!store || store->size() > worth_keeping) store.emplace();
  }
}

void Replies::print() const {
  for (const std::optional<Arena>& store : stores_) {
    if (store && store->exhausted()) throw Failure(out_of_memory);
  }
  Destination output;
  for (const std::string_view text : texts_) {
    output.text += text;
    output.spill();
  }
  output.finish();
}

class AddressBatch::Job {
 public:
  Job(std::span<const report::Question> asked, const Format& format, dwarf::DebugInfo& debug_info)
      : format_(&format) {
    const dwarf::Sections& sections = debug_info.units().sections();
    questions_.reserve(asked.size());
    for (const auto& [address, position] : asked) {
      Question question{
          .address = address.value_or(0), .position = position, .is_address = address.has_value()};
      if (question.is_address && sections.is_live(question.address)) {
        question.unit = debug_info.unit_index().find_listed(question.address).value_or(unlisted);
        last_unit_ = std::max(last_unit_, std::min(question.unit, sections.info.size()));
      }
      questions_.push_back(question);
    }
    std::ranges::sort(questions_, {}, [](const Question& question) {
      return std::pair(question.unit, question.address);
    });
    divide_into_groups();
  }

  std::size_t groups() const { return group_starts_.size() - 1; }

  // The offset in .debug_info of the last unit that is needed.
  std::uint64_t last_unit() const { return last_unit_; }

  // The parts of .debug_info that are needed.
  std::vector<AddressRange> parts(const dwarf::UnitIndex& index) const {
    std::vector<AddressRange> parts;
    for (std::size_t group = 0; group < groups(); ++group) {
      const std::uint64_t unit = questions_[group_starts_[group]].unit;
      if (unit <= last_unit_) parts.push_back({unit, index.end_of_listed(unit)});
    }
    return parts;
  }

  // Takes groups until none is left.
  void work(Worker& worker, Replies& replies, std::size_t thread) {
    for (std::size_t group = next_group_++; group < groups(); group = next_group_++) {
      for (std::size_t index = group_starts_[group]; index < group_starts_[group + 1]; ++index) {
        const Question& question = questions_[index];
        worker.draft.clear();
        (*format_)(worker.draft, answer(question, worker.symbolizer));
        replies.set(question.position, worker.draft.view(), thread);
      }
    }
  }

 private:
  struct Question {
    std::uint64_t unit = unlisted;
    std::uint64_t address = 0;
    std::uint32_t position = 0;
    bool is_address = false;
  };

  static Answer answer(const Question& question, symbols::Symbolizer& symbolizer) {
    Answer answer{
        .address = question.address, .position = question.position, .symbolizer = &symbolizer};
    if (question.unit != unlisted) {
      answer.calls = symbolizer.calls_in(question.unit, question.address);
    } else if (question.is_address) {
      answer.calls = symbolizer.calls_at(question.address);
    }
    return answer;
  }

  // A group is one unit's addresses, or a run of neighbours when those are many or have no unit.
  void divide_into_groups() {
    constexpr std::size_t largest_group = 2048;
    for (std::size_t index = 0; index < questions_.size(); ++index) {
      if (index == 0 || questions_[index].unit != questions_[index - 1].unit ||
          index - group_starts_.back() == largest_group) {
        group_starts_.push_back(index);
      }
    }
    group_starts_.push_back(questions_.size());
  }

  const Format* format_;
  std::vector<Question> questions_;
  std::vector<std::size_t> group_starts_;
  std::atomic<std::size_t> next_group_ = 0;
  std::uint64_t last_unit_ = 0;
};

AddressBatch::AddressBatch(const object::Module& module)
    : module_(&module), sections_(dwarf::Sections::create(module, arena_)) {
  if (sections_ == nullptr) throw Failure(out_of_memory.in_file(module.file.path));
  workers_.emplace_back(module, *sections_);
}

void AddressBatch::answer(std::span<const Question> questions, const Format& format,
                          Replies& replies) {
  Job job(questions, format, symbolizer().debug_info());
  const bool inflates = job.last_unit() > sections_->info.inflated_size() + inflating_for_a_thread;
  std::size_t count = std::max<std::size_t>(job.groups() / groups_for_a_thread, inflates ? 2 : 1);
  if (count > 1) count = std::min({count, usable_cores(), most_threads});
  while (workers_.size() < count) workers_.emplace_back(*module_, *sections_);

  dwarf::DebugInfo& debug_info = symbolizer().debug_info();
  // Looking for an unlisted unit reads the start of every one.
  if (inflates && job.last_unit() < sections_->info.size()) {
    sections_->info.expect_only(job.parts(debug_info.unit_index()), arena_);
  }

  std::vector<std::jthread> helpers;
  for (std::size_t index = 1; index < count; ++index) {
    helpers.emplace_back([&, index] {
      if (inflates && index == 1) sections_->inflate_others_for(job.last_unit());
      job.work(workers_[index], replies, index);
    });
  }
  if (inflates) sections_->info.part(job.last_unit() - 1, 1);
  job.work(workers_.front(), replies, 0);
}

std::size_t AddressBatch::size() const {
  std::size_t size = arena_.size();
  for (const Worker& worker : workers_) size += worker.arena.size();
  return size;
}

std::optional<Error> AddressBatch::missing_file() const {
  for (const Worker& worker : workers_) {
    if (std::optional<Error> missing = worker.symbolizer.missing_file()) return missing;
  }
  return {};
}

std::optional<Error> AddressBatch::damage() const {
  for (const Worker& worker : workers_) {
    if (std::optional<Error> damage = worker.symbolizer.damage()) return damage;
  }
  return {};
}

}  // namespace cairn::report
