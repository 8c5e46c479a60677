#include "report/llvm_session.hpp"

#include <algorithm>
#include <cstring>

#include "base/failure.hpp"
#include "report/advice.hpp"
#include "report/output.hpp"
#include "symbols/address_text.hpp"

namespace cairn::report {
namespace {

constexpr std::size_t fewest_modules = 4;
constexpr std::size_t most_modules = 256;

using Kind = LlvmRequest::Kind;

Result<object::Module*> open_by_build_id(std::string_view digits, object::DebugFolders folders,
                                         Arena& arena) {
  const std::span<std::uint8_t> id = arena.array<std::uint8_t>(digits.size() / 2);
  for (std::size_t index = 0; index < id.size(); ++index) {
    id[index] =
        static_cast<std::uint8_t>(symbols::parse_hex(digits.substr(2 * index, 2)).value_or(0));
  }
  object::Module* module = object::make_module({.path = digits, .build_id = id}, arena, folders);
  if (module == nullptr || !module->debug_file) {
    return Error{.cause = "could not find build ID", .file = digits};
  }
  module->file = *module->debug_file;
  return module;
}

}  // namespace

class LlvmSession::OpenModule {
 public:
  OpenModule(const LlvmRequest& request, const LlvmSettings& settings)
      : name_(arena_.copy(request.subject.module)), by_build_id_(request.by_build_id) {
    const Result<object::Module*> module =
        by_build_id_ ? open_by_build_id(name_, settings.debug_folders, arena_)
                     : object::open_any_module(name_, arena_, settings.debug_folders);
    if (!module) {
      problem = module.error();
      return;
    }
    (*module)->package_path = settings.package_path;
    if ((*module)->rejected) say(concatenate(*(*module)->rejected));
    mapped_size_ = (*module)->dwarf_file().bytes.size();
    batch.emplace(**module);
    globals_.emplace(batch->symbolizer().debug_info(), arena_);
  }

  bool serves(const LlvmRequest& request) const {
    return name_ == request.subject.module && by_build_id_ == request.by_build_id;
  }

  std::size_t size() const { return arena_.size() + mapped_size_ + (batch ? batch->size() : 0); }

  std::optional<std::uint64_t> address_of(const LlvmRequest& request,
                                          const LlvmSettings& settings) {
    symbols::Symbolizer& symbolizer = batch->symbolizer();
    if (!request.subject.address) {
      return symbols::parse_address(request.named, symbolizer.symbol_table());
    }
    const object::ObjectFile& file = symbolizer.module().file;
    const std::uint64_t base = settings.is_relative ? file.image_base : 0;
    return symbols::file_address_of(*request.subject.address - settings.adjustment + base, file,
                                    nullptr, request.kind != Kind::data);
  }

  DataObject data_at(std::uint64_t address, bool demangle) {
    symbols::Symbolizer& symbolizer = batch->symbolizer();
    const std::optional<object::Symbol> symbol = symbolizer.symbol_table().covering(address);
    if (!symbol) return {};
    DataObject object{.name = demangle ? symbolizer.demangled(symbol->name) : symbol->name,
                      .start = symbol->address,
                      .size = symbol->size};
    if (symbol->kind == object::SymbolKind::data) {
      object.declared = globals_->declaration_at(symbol->address);
    }
    return object;
  }

  std::vector<FrameSlot> frame_at(std::uint64_t address) {
    const std::span<const dwarf::Call> calls = batch->symbolizer().calls_at(address);
    if (calls.empty()) return {};
    return frame_slots_of(calls.back().entry(), batch->symbolizer().debug_info(), dwarf_types_);
  }

 private:
  Arena arena_;
  std::string_view name_;
  bool by_build_id_;
  std::size_t mapped_size_ = 0;
  std::optional<symbols::GlobalVariables> globals_;
  abi::Types types_ = {{.name = "void"}};
  abi::DwarfTypes dwarf_types_{types_};

 public:
  std::optional<AddressBatch> batch;  // Absent when the module cannot be read.
  std::optional<Error> problem;       // Why, until that has been said.
  Troubles troubles;
};

LlvmSession::LlvmSession(const LlvmSettings& settings) : settings_(&settings), draft_(arena_) {
  if (settings.start.subject.module.empty()) return;
  if (const std::optional<Error> problem = open(settings.start).problem) throw Failure(*problem);
}

LlvmSession::~LlvmSession() = default;

LlvmSession::OpenModule& LlvmSession::open(const LlvmRequest& request) {
  const auto known =
      std::ranges::find_if(modules_, [&](const OpenModule& it) { return it.serves(request); });
  if (known != modules_.end()) {
    modules_.splice(modules_.begin(), modules_, known);
  } else {
    modules_.emplace_front(request, *settings_);
  }
  std::uint64_t size = 0;
  for (const OpenModule& module : modules_) size += module.size();
  while (modules_.size() > fewest_modules &&
         (size > settings_->cache_size || modules_.size() > most_modules)) {
    size -= modules_.back().size();
    modules_.pop_back();
  }
  return modules_.front();
}

LlvmReply LlvmSession::reply_to(const LlvmRequest& request, Text& text) const {
  return {text, request.subject, settings_->style};
}

void LlvmSession::end_reply(Text& text, std::uint32_t position) const {
  if (settings_->style.output != LlvmStyle::Output::json) return;
  text << (!as_array_ ? "\n" : position + 1 < requests_.size() ? "," : "]\n");
}

void LlvmSession::write_unknown(const LlvmRequest& request) {
  LlvmReply reply = reply_to(request, draft_);
  if (request.kind == Kind::code) reply.code({});
  if (request.kind == Kind::data) reply.data({});
  if (request.kind == Kind::frame) reply.frame({});
}

void LlvmSession::answer_in(OpenModule& module, std::span<const std::uint32_t> positions) {
  std::vector<Question> code;
  for (const std::uint32_t position : positions) {
    const LlvmRequest& request = requests_[position];
    const std::optional<std::uint64_t> address =
        module.batch ? module.address_of(request, *settings_) : std::nullopt;
    if (address && request.kind == Kind::code) {
      code.push_back({address, position});
      continue;
    }
    draft_.clear();
    const std::optional<Error> problem = std::exchange(module.problem, {});
    if (problem && settings_->style.output == LlvmStyle::Output::json) {
      const int error = problem->system_code;
      reply_to(request, draft_).json_error(error != 0 ? std::strerror(error) : problem->cause);
    } else if (!address) {
      if (problem) say(concatenate(*problem));
      write_unknown(request);
    } else if (request.kind == Kind::data) {
      reply_to(request, draft_).data(module.data_at(*address, settings_->style.demangle));
    } else {
      reply_to(request, draft_).frame(module.frame_at(*address));
    }
    end_reply(draft_, position);
    replies_.set(position, draft_.view());
  }
  if (code.empty()) return;
  const auto format = [this](Text& text, const Answer& answer) {
    reply_to(requests_[answer.position], text).code(answer);
    end_reply(text, answer.position);
  };
  module.batch->answer(code, format, replies_);
  module.troubles.tell(*module.batch);
}

void LlvmSession::answer(std::span<const std::string_view> lines, bool as_array) {
  as_array_ = as_array && settings_->style.output == LlvmStyle::Output::json;
  replies_.start(lines.size());
  requests_.clear();
  for (const std::string_view line : lines) {
    requests_.push_back(parse_llvm_request(line, settings_->start, settings_->is_hex));
  }

  std::unordered_map<std::string_view, std::vector<std::uint32_t>> by_module;
  for (std::uint32_t position = 0; position < requests_.size(); ++position) {
    const LlvmRequest& request = requests_[position];
    if (request.mistake.empty()) {
      by_module[request.subject.module].push_back(position);
      continue;
    }
    if (!lines[position].empty()) {
      say(concatenate('\'', Printable{lines[position]}, "': ", request.mistake));
    }
    draft_.clear();
    write_unknown(request);
    end_reply(draft_, position);
    replies_.set(position, draft_.view());
  }
  for (const auto& [name, positions] : by_module) {
    answer_in(open(requests_[positions.front()]), positions);
  }
  if (as_array_) print("[");
  replies_.print();
}

}  // namespace cairn::report
