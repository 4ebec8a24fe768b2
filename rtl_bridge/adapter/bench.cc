// The functions of rtl_api.h, and the hooks by which an error in the RTL ends only its run.
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "prelude.h"
#include "waves_error.h"

struct HfisimRtlCore {
  VerilatedContext& context;
  std::unique_ptr<hfisim::adapter::Design> design;
  std::string failure;
  std::string name;
  HfisimRtlPacketIds ids{};
  std::uint32_t ids_code = 0;  ///< their place in the waveform
};

struct HfisimRtlBench {
  VerilatedContext context;
  std::vector<std::unique_ptr<HfisimRtlCore>> cores;
  std::string waves_path;
  std::uint64_t dumps = 0;
  int waves_error = 0;  ///< an errno, after which nothing more is recorded
  VerilatedFstC waves;  ///< last, since it reads the cores until it is closed
};

namespace hfisim::adapter {
namespace {

constexpr std::uint32_t kMostLoopPasses = 100'000'000;
constexpr int kRandomInitialState = 2;
/// Left alone, the writer holds up to an eighth of the machine's memory before it writes.
constexpr std::uint64_t kDumpsPerBlock = 1 << 16;

/// An assertion, $error or $fatal prints its message and then calls vl_stop().
thread_local std::string pending_error;

[[noreturn]] void stop(const char* file, int line, const std::string& cause) {
  const bool has_place = file != nullptr && *file != '\0';
  throw std::runtime_error(has_place ? file + (":" + std::to_string(line)) + ": " + cause : cause);
}

HfisimRtlBench* open(const char* waves_path) {
  auto* bench = new HfisimRtlBench;
  bench->context.threads(1);
  bench->context.randReset(kRandomInitialState);
  bench->context.traceEverOn(true);
  bench->waves.set_time_unit("1ps");
  bench->waves.set_time_resolution("1ps");
  if (waves_path != nullptr) bench->waves_path = waves_path;
  return bench;
}

void close(HfisimRtlBench* bench) {
  Verilated::threadContextp(&bench->context);
#if VM_COVERAGE
  bench->context.coveragep()->write("coverage.dat");
#endif
  delete bench;
}

// Verilator has no public way to add a signal, and this one has been tried only with 5.006.
#if VERILATOR_VERSION_INTEGER / 1000 == 5006
constexpr int kIdBits = 64;
constexpr std::uint32_t kCodesPerId = 2;

void declare_ids(void* owner, VerilatedFst* waves, std::uint32_t code) {
  auto& core = *static_cast<HfisimRtlCore*>(owner);
  core.ids_code = code;
  for (const char* signal : {" hdr_packet_id", " retire_packet_id"}) {
    waves->declQuad(code, (core.name + signal).c_str(), -1, FST_VD_IMPLICIT, FST_VT_VCD_WIRE, false,
                    -1, kIdBits - 1, 0);
    code += kCodesPerId;
  }
}

template <auto Write>
void dump_ids(void* owner, VerilatedFst::Buffer* buffer) {
  const auto& core = *static_cast<const HfisimRtlCore*>(owner);
  (buffer->*Write)(buffer->oldp(core.ids_code), core.ids.hdr_packet_id, kIdBits);
  (buffer->*Write)(buffer->oldp(core.ids_code + kCodesPerId), core.ids.retire_packet_id, kIdBits);
}

void trace_ids(HfisimRtlCore* core, VerilatedFst& waves) {
  waves.addInitCb(declare_ids, core);
  waves.addFullCb(dump_ids<&VerilatedFst::Buffer::fullQData>, core);
  waves.addChgCb(dump_ids<&VerilatedFst::Buffer::chgQData>, core);
}
#else
void trace_ids(HfisimRtlCore* /*core*/, VerilatedFst& /*waves*/) {}
#endif

HfisimRtlCore* add_core(HfisimRtlBench* bench, const char* name, std::uint32_t seed,
                        HfisimRtlPins* pins) {
  Verilated::threadContextp(&bench->context);
  // Verilator takes a seed of 0 as leave to choose one.
  bench->context.randSeed(static_cast<int>(seed >> 1 | 1));
  bench->cores.emplace_back(
      new HfisimRtlCore{bench->context, make_design(bench->context, name, *pins), {}, name});
  HfisimRtlCore* core = bench->cores.back().get();
  if (bench->waves_path.empty()) return core;
  core->design->trace(bench->waves);
  trace_ids(core, *bench->waves.spTrace());
  return core;
}

const char* eval(HfisimRtlCore* core, std::uint64_t time_ps, bool with_assertions) {
  VerilatedContext& context = core->context;
  if (Verilated::threadContextp() != &context) Verilated::threadContextp(&context);
  if (context.assertOn() != with_assertions) context.assertOn(with_assertions);
  context.time(time_ps);
  loop_passes_left = kMostLoopPasses;
  try {
    core->design->eval();
    return nullptr;
  } catch (const std::exception& error) {
    core->failure = error.what();
    return core->failure.c_str();
  }
}

void dump(HfisimRtlBench* bench, std::uint64_t time_ps) {
  if (bench->waves_error != 0) return;
  Verilated::threadContextp(&bench->context);
  waves_error = 0;
  if (!bench->waves.isOpen()) bench->waves.open(bench->waves_path.c_str());
  if (!bench->waves.isOpen()) {
    bench->waves_error = errno != 0 ? errno : EIO;
    return;
  }
  if (++bench->dumps % kDumpsPerBlock == 0) bench->waves.flush();
  bench->waves.dump(time_ps);
  bench->waves_error = waves_error;
}

int close_waves(HfisimRtlBench* bench) {
  Verilated::threadContextp(&bench->context);
  waves_error = bench->waves_error;
  bench->waves.close();
  return waves_error;
}

}  // namespace

void print(const char* format, ...) {
  char* printed = nullptr;
  std::va_list values;
  va_start(values, format);
  const int length = vasprintf(&printed, format, values);
  va_end(values);
  if (length < 0) return;
  const std::string text = printed;
  std::free(printed);

  pending_error.clear();
  for (const std::string severity : {"] %Error: ", "] %Fatal: "}) {
    const std::size_t at = text.find(severity);
    if (at != std::string::npos) pending_error = text.substr(at + severity.size());
  }
  std::fputs(text.c_str(), stderr);
}

void stop_endless_loop() {
  stop(nullptr, 0,
       "a loop does not end: it made " + std::to_string(kMostLoopPasses) + " passes in one cycle");
}

}  // namespace hfisim::adapter

void vl_finish(const char* filename, int linenum, const char* /*hier*/) {
  hfisim::adapter::stop(filename, linenum, "$finish was called");
}

void vl_stop(const char* filename, int linenum, const char* /*hier*/) {
  std::string error = std::exchange(hfisim::adapter::pending_error, {});
  if (error.empty()) hfisim::adapter::stop(filename, linenum, "$stop was called");
  error.erase(error.find_last_not_of(" \n") + 1);
  hfisim::adapter::stop(nullptr, 0, error);
}

void vl_fatal(const char* filename, int linenum, const char* /*hier*/, const char* msg) {
  const std::string cause = msg;
  const bool is_loop = cause.find("converge") != std::string::npos;
  hfisim::adapter::stop(filename, linenum,
                        is_loop ? "a combinational loop does not settle: " + cause : cause);
}

extern "C" [[gnu::visibility("default")]] HfisimRtlPacketIds* hfisim_rtl_packet_ids(
    HfisimRtlCore* core) {
  return &core->ids;
}

extern "C" [[gnu::visibility("default")]] int hfisim_rtl_close_waves(HfisimRtlBench* bench) {
  return hfisim::adapter::close_waves(bench);
}

extern "C" [[gnu::visibility("default")]] const HfisimRtlApi hfisim_rtl_api = {
    HFISIM_RTL_STAMP,          hfisim::adapter::open, hfisim::adapter::close,
    hfisim::adapter::add_core, hfisim::adapter::eval, hfisim::adapter::dump};
