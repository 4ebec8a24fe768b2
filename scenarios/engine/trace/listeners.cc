#include "hfisim/scenarios/engine/trace/listener.h"
#include "hfisim/scenarios/engine/trace/packet_capture.h"
#include "hfisim/scenarios/engine/trace/report_listener.h"
#include "hfisim/scenarios/engine/trace/timeline.h"

namespace hfisim {
namespace {

class CaptureListener final : public TraceListener {
 public:
  explicit CaptureListener(const TraceSetup& setup)
      : capture_(setup.folder + "/packets.pcapng", setup.scenario.has_hfi()
                                                       ? PacketCapture::Link::kOmniPath
                                                       : PacketCapture::Link::kEthernet) {}
  void on_packet(const TracedPacket& packet) override {
    capture_.add(packet.wire, packet.link_crc, packet.when);
  }
  void on_end(const TracedEnd& /*end*/, Table& /*data*/) override { capture_.finish(); }

 private:
  PacketCapture capture_;
};

}  // namespace

std::vector<std::unique_ptr<TraceListener>> make_listeners(const TraceSetup& setup) {
  std::vector<std::unique_ptr<TraceListener>> listeners;
  listeners.push_back(std::make_unique<CaptureListener>(setup));
  listeners.push_back(make_timeline_listener(setup));
  listeners.push_back(make_report_listener(setup));
  return listeners;
}

}  // namespace hfisim
