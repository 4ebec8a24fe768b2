// What the SimTimers and Threads of a simulation wait for, in order of time. One SC_METHOD serves
// them all, and SystemC knows only when that is next needed.
//
// It keeps step with SystemC's time, unless it is told that it may run ahead. That is temporal
// decoupling, as in TLM-2.0, and spares a trip through the kernel for each event. A Thread that
// waits may then carry the agenda on, so that it need not be suspended if it is the next one due.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "hfisim/base/time.h"
#include "hfisim/model/logic/fifo.h"

namespace sc_core {
class sc_event;  // NOLINT(readability-identifier-naming): SystemC names it
}

namespace hfisim {

class Agenda {
 public:
  class Client {
   public:
    virtual void on_due() = 0;

   protected:
    ~Client() = default;
  };

  /// It is on the agenda at most once: posting it again replaces its time.
  struct Notice {
    Client* client = nullptr;
    std::uint64_t postings = 0;
  };

  /// It is the current one for as long as it lives.
  Agenda();
  ~Agenda();
  Agenda(const Agenda&) = delete;
  Agenda& operator=(const Agenda&) = delete;

  /// Where no Simulation has made one, this makes one that lasts.
  [[nodiscard]] static Agenda& current() { return current_ != nullptr ? *current_ : *new Agenda; }

  [[nodiscard]] Instant now() const { return has_turn_ ? now_ : now_between_turns(); }

  /// A time that is not in the future means the next round. The order within an instant depends
  /// only on the calls so far.
  void post(Notice& notice, Instant at);
  /// For a new client, which joins the present round.
  void start(Client& client);
  /// For a client that is being destroyed.
  void forget(const Client& client);

  // For SC_THREADs, each known by the event that it is sensitive to.

  /// From on_due(): the thread runs before the next round.
  void resume(sc_core::sc_event& thread);
  /// From the thread itself: returns once it has been resumed.
  void suspend(const sc_core::sc_event& thread);
  /// From a thread that ends.
  void leave();

  /// Lets it run ahead of SystemC, up to just before `horizon`. Only for a simulation whose
  /// processes are all SimTimers and Threads, and wait for nothing else.
  void run_ahead_until(Instant horizon) { horizon_ = horizon; }
  /// Before such a simulation starts. Timers then ring on the stack of whichever Thread waits.
  void let_threads_relay() { relays_ = true; }
  /// From now on, SystemC has the turn after each round.
  void keep_step() { horizon_ = Instant::min(); }

 private:
  struct Entry {
    Instant at;
    Notice* notice = nullptr;
    std::uint64_t posting = 0;

    [[nodiscard]] bool is_live() const { return notice != nullptr && notice->postings == posting; }
  };

  [[nodiscard]] Instant now_between_turns() const;
  void ask_for_turn(Instant at);
  void take_turn();
  /// Until threads are due, or SystemC is. False if there is nothing more to do in this turn.
  bool run_rounds();
  /// False as above.
  bool gather_round();
  void remove_earliest();

  static inline Agenda* current_ = nullptr;

  Agenda* outer_;
  std::unique_ptr<sc_core::sc_event> turn_;
  /// Its method runs, or will in the next delta cycle, so SystemC's time stands still.
  bool has_turn_ = false;
  bool yields_ = false;
  /// Each thread that is due is woken by the one before it, from resumed_.
  bool relays_ = false;
  Fifo<sc_core::sc_event*> resumed_;
  std::function<void()> carry_on_ = [this] { run_rounds(); };
  Instant now_;
  Instant horizon_ = Instant::min();
  std::vector<Entry> later_;  ///< a heap
  std::vector<Client*> next_round_;
  std::vector<Client*> round_;
};

/// SystemC's time, or as far ahead of it as the agenda has run.
[[nodiscard]] inline Instant simulated_now() { return Agenda::current().now(); }
/// The first edge of the core clock that is not in the past.
[[nodiscard]] inline CoreClocks clock_now() {
  return std::chrono::ceil<CoreClocks>(simulated_now().time_since_epoch());
}

}  // namespace hfisim
